package bot

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// User is a person.
type User struct {
	// ID is empty for someone who is known only by name, as from kubectl.
	ID, Name string
}

const (
	maxName      = 64
	maxNamed     = 5
	maxApprovers = 10
)

var mentionable = regexp.MustCompile(`^[UWS][A-Z0-9]{1,24}$`)

// mention shows a user or a user group, and anything else as text.
func mention(id string) string {
	switch {
	case !mentionable.MatchString(id):
		return plainWithin(id, maxName)
	case id[0] == 'S':
		return "<!subteam^" + id + ">"
	}
	return "<@" + id + ">"
}

func mentions(ids []string) []string {
	tokens := make([]string, len(ids))
	for i, id := range ids {
		tokens[i] = mention(id)
	}
	return tokens
}

// names prefers mentions, which a user cannot fake by changing their name.
func names(users ...User) string {
	shown := make([]string, len(users))
	for i, user := range users {
		shown[i] = cmp.Or(mention(user.ID), plainWithin(user.Name, maxName), "someone")
	}
	return series(shown, "and", maxNamed)
}

func anyOf(ids []string) string { return series(mentions(ids), "or", maxApprovers) }

// series reads "a, b and c", or over the limit "a, b and 7 more".
func series(items []string, conjunction string, limit int) string {
	shown, hidden := firstOf(items, limit)
	switch last := len(shown) - 1; {
	case hidden > 0:
		return fmt.Sprintf("%s %s %d more", strings.Join(shown, ", "), conjunction, hidden)
	case last > 0:
		return strings.Join(shown[:last], ", ") + " " + conjunction + " " + shown[last]
	}
	return strings.Join(shown, "")
}
