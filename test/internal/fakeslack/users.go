package fakeslack

import (
	"fmt"
	"slices"
	"strings"
)

// OnCall is the id of the user group @oncall. It starts with approver2, oncall, robot and leaver.
const OnCall = "SONCALL"

// User is an account in Channel. The Server's methods take its Name.
type User struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	TeamID  string `json:"team_id"`
	IsBot   bool   `json:"is_bot"`
	Deleted bool   `json:"deleted"`
}

func (u User) canBeAlerted() bool { return !u.IsBot && !u.Deleted }

// Group is a user group. Treat its slice as read-only.
type Group struct {
	ID     string `json:"id"`
	Handle string `json:"handle"`
	// Users are the ids of its members.
	Users []string `json:"users"`
}

type users []User

func firstUsers() users {
	return users{
		{ID: "UAPPROVER", Name: "approver", TeamID: TeamID},
		{ID: "UAPPROVER2", Name: "approver2", TeamID: TeamID},
		{ID: "UVIEWER", Name: "viewer", TeamID: TeamID},
		{ID: "UOUTSIDER", Name: "outsider", TeamID: OtherTeamID},
		{ID: "UONCALL", Name: "oncall", TeamID: TeamID},
		{ID: "UROBOT", Name: "robot", TeamID: TeamID, IsBot: true},
		{ID: "ULEAVER", Name: "leaver", TeamID: TeamID, Deleted: true},
	}
}

func (all users) byID(id string) (User, bool) {
	return find(all, func(u User) bool { return u.ID == id })
}

func (all users) named(name string) (*User, error) {
	var names []string
	for i := range all {
		if all[i].Name == name {
			return &all[i], nil
		}
		names = append(names, all[i].Name)
	}
	return nil, fmt.Errorf("%w %q: choose one of %s", ErrUnknownUser, name, strings.Join(names, ", "))
}

// mustBeNamed is for the methods that set a test up, where a wrong name is a mistake in the test.
func (all users) mustBeNamed(name string) *User {
	user, err := all.named(name)
	if err != nil {
		panic(err)
	}
	return user
}

// Users returns the accounts in Channel as they stand. The outsider belongs to another workspace.
func (s *Server) Users() []User {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.users)
}

// Groups returns the user groups as they stand.
func (s *Server) Groups() []Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.groups)
}

// SetGroup makes the named users the only members of a group. A new id, such as SADMINS, makes a
// group, here @admins. It panics at an unknown name.
func (s *Server) SetGroup(id string, userNames ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := Group{ID: id, Handle: strings.ToLower(strings.TrimPrefix(id, "S")), Users: []string{}}
	for _, name := range userNames {
		group.Users = append(group.Users, s.users.mustBeNamed(name).ID)
	}
	s.groups = append(slices.DeleteFunc(s.groups, func(g Group) bool { return g.ID == id }), group)
}

// Deactivate closes or reopens an account. A closed one stays in its groups and can still click,
// which stands for a click that was on its way. It panics at an unknown name.
func (s *Server) Deactivate(userName string, deactivated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users.mustBeNamed(userName).Deleted = deactivated
}

// SetTeam moves an account to a workspace, such as OtherTeamID. It panics at an unknown name.
func (s *Server) SetTeam(userName, teamID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users.mustBeNamed(userName).TeamID = teamID
}

// The methods below need s.mu held.

func (s *Server) groupByID(id string) (Group, bool) {
	return find(s.groups, func(g Group) bool { return g.ID == id })
}

// userInfo never sets is_stranger: an outsider who shares a channel shows only in team_id.
func (s *Server) userInfo(c call) (answer, *refusal) {
	user, found := s.users.byID(c.args.Get("user"))
	if !found {
		return nil, refuse("user_not_found")
	}
	return struct {
		reply
		User User `json:"user"`
	}{accepted, user}, nil
}

func (s *Server) groupMembers(c call) (answer, *refusal) {
	group, found := s.groupByID(c.args.Get("usergroup"))
	if !found {
		return nil, refuse("no_such_subteam")
	}
	return struct {
		reply
		Users []string `json:"users"`
	}{accepted, group.Users}, nil
}
