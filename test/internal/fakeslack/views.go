package fakeslack

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	triggerLife = 3 * time.Second
	maxViewSize = 250_000
)

// View is a modal that is open on a user's screen, or their Home tab. Its slices are shared, so
// treat them as read-only.
type View struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Submit and Close are the labels of its buttons. Without Submit it can only be closed.
	Submit string          `json:"submit"`
	Close  string          `json:"close"`
	Blocks json.RawMessage `json:"blocks"`

	// Shown is as in Message, with the labels and hints of inputs.
	Shown  string  `json:"-"`
	Inputs []Input `json:"-"`
	// Buttons are those of a Home tab.
	Buttons []Button `json:"-"`
}

// sentView is a view as the app sends it.
type sentView struct {
	Type            string      `json:"type"`
	Title           *textObject `json:"title"`
	Submit          *textObject `json:"submit"`
	Close           *textObject `json:"close"`
	Blocks          []block     `json:"blocks"`
	PrivateMetadata string      `json:"private_metadata"`
	CallbackID      string      `json:"callback_id"`
	ClearOnClose    bool        `json:"clear_on_close"`
}

// wireView is a view as Slack sends it to the app.
type wireView struct {
	sentView
	ID     string    `json:"id"`
	Hash   string    `json:"hash"`
	TeamID string    `json:"team_id"`
	AppID  string    `json:"app_id"`
	BotID  string    `json:"bot_id"`
	State  viewState `json:"state,omitzero"`
}

type viewReply struct {
	reply
	View wireView `json:"view"`
}

type openView struct {
	View
	userName string
	wire     wireView
}

// trigger lets the app open one modal for the user who has just acted.
type trigger struct {
	userName string
	expires  time.Time
	spent    bool
}

// Views returns the modals that the named user has open, oldest first.
func (s *Server) Views(userName string) []View {
	s.mu.Lock()
	defer s.mu.Unlock()
	views := []View{}
	for _, v := range s.views {
		if v.userName == userName {
			views = append(views, v.View)
		}
	}
	return views
}

// CloseView dismisses a modal, of which the app hears nothing.
func (s *Server) CloseView(userName, viewID string) error {
	if _, _, err := s.viewOf(userName, viewID); err != nil {
		return err
	}
	s.dismiss(viewID)
	return nil
}

func (s *Server) viewOf(userName, viewID string) (actor, openView, error) {
	user, err := s.actorNamed(userName)
	if err != nil {
		return user, openView{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v, found := find(s.views, func(v openView) bool { return v.ID == viewID && v.userName == userName })
	if !found {
		return user, v, fmt.Errorf("%w: %s has none open with id %q", ErrUnknownView, userName, viewID)
	}
	return user, v, nil
}

func (s *Server) dismiss(viewID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views = slices.DeleteFunc(s.views, func(v openView) bool { return v.ID == viewID })
}

func (s *Server) newTrigger(userName string) string {
	id := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.triggers[id] = &trigger{userName: userName, expires: s.config.Now().Add(triggerLife)}
	return id
}

// The methods below need s.mu held.

func (s *Server) openModal(c call) (answer, *refusal) {
	userName, refused := s.spendTrigger(c.args.Get("trigger_id"))
	if refused != nil {
		return nil, refused
	}
	v, refused := s.acceptView(c, inModal, (*layout).modal)
	if refused != nil {
		return nil, refused
	}
	v.userName = userName
	s.views = append(s.views, v)
	return viewReply{accepted, v.wire}, nil
}

func (s *Server) spendTrigger(id string) (userName string, refused *refusal) {
	t := s.triggers[id]
	switch {
	case t == nil:
		return "", refuse("invalid_trigger_id")
	case t.spent:
		return "", refuse("exchanged_trigger_id")
	case s.config.Now().After(t.expires):
		return "", refuse("expired_trigger_id")
	}
	t.spent = true
	return t.userName, nil
}

// acceptView checks the call's view: first its blocks and then, with frame, what is around them.
func (s *Server) acceptView(c call, on surface, frame func(*layout, sentView) View) (openView, *refusal) {
	raw := []byte(c.args.Get("view"))
	if len(raw) > maxViewSize {
		return openView{}, refuse("view_too_large", fmt.Sprintf("%d bytes", len(raw)))
	}
	m, err := decodeStrictly[sentView](raw)
	if err != nil {
		return openView{}, refuse("invalid_arguments", err.Error())
	}
	l := inspect(m.Blocks, on)
	l.require(m.Blocks != nil, "/blocks", "is missing or null")
	l.size("/private_metadata", m.PrivateMetadata, 3000)
	l.size("/callback_id", m.CallbackID, 255)
	v := frame(&l, m)
	if len(l.problems) > 0 {
		return openView{}, refuse("invalid_arguments", l.problems...)
	}
	s.checkMarkup(c.method, "", l.texts)
	v.ID, v.Blocks, v.Shown = "V"+rand.Text(), encode(m.Blocks), strings.Join(l.shown, "\n")
	return openView{View: v, wire: wireView{
		sentView: m, ID: v.ID, Hash: s.nextTS(), TeamID: TeamID, AppID: appID, BotID: BotID,
	}}, nil
}

// modal checks what a modal has around its blocks, once those are inspected.
func (l *layout) modal(m sentView) View {
	l.require(m.Type == "modal", "/type", "must be modal")
	v := View{Title: l.text("/title", m.Title, 24, plainText), Inputs: l.inputs}
	if m.Submit != nil || len(l.inputs) > 0 {
		v.Submit = l.text("/submit", m.Submit, 24, plainText)
	}
	if m.Close != nil {
		v.Close = l.text("/close", m.Close, 24, plainText)
	}
	return v
}
