package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/noderepair/noderepair/approvals"
)

// Pause is the emergency stop. It is kept in a ConfigMap, which kubectl can write too.
type Pause struct {
	On bool
	// Since is when it was last set or lifted, and Until when it ends by itself.
	Since, Until time.Time
	By           approvals.Person
	Reason       string
}

// PauseOf reads the ConfigMap's data. A value that is not plainly "false", or a time that cannot be read, errs towards the pause.
func PauseOf(data map[string]string) Pause {
	value := strings.TrimSpace(data["paused"])
	since, _ := time.Parse(time.RFC3339, strings.TrimSpace(data["since"]))
	until, _ := time.Parse(time.RFC3339, strings.TrimSpace(data["until"]))
	return Pause{
		On: value != "" && !strings.EqualFold(value, "false"), Since: since, Until: until,
		By: Signer(data["by"]), Reason: fmt.Sprintf("%.300s", strings.TrimSpace(data["reason"])),
	}
}

// Data is the reverse of PauseOf. A pause that is off keeps no details, which a later "paused: true" would inherit.
func (p Pause) Data() map[string]string {
	data := map[string]string{"paused": fmt.Sprint(p.On), "since": p.Since.UTC().Format(time.RFC3339), "until": "", "by": "", "reason": ""}
	if p.On {
		data["by"], data["reason"] = Signature(p.By), p.Reason
	}
	if p.On && !p.Until.IsZero() {
		data["until"] = p.Until.UTC().Format(time.RFC3339)
	}
	return data
}

// At returns the pause as it stands at that time.
func (p Pause) At(now time.Time) Pause {
	if p.On && !p.Until.IsZero() && !now.Before(p.Until) {
		return Pause{Since: p.Until}
	}
	return p
}

// ReasonPaused is the reason of the wait that a pause makes.
const ReasonPaused = "all-paused"

// Wait holds every step while the pause is on.
func (p Pause) Wait() *Wait {
	if !p.On {
		return nil
	}
	text := "All repairs are paused"
	if p.By.Name != "" {
		text += " by @" + p.By.Name
	}
	if p.Reason != "" {
		text += " (" + p.Reason + ")"
	}
	return &Wait{Reason: ReasonPaused, Text: text + ".", Until: p.Until}
}

// Signature is how an annotation or the pause names a person.
func Signature(who approvals.Person) string { return fmt.Sprintf("%s (%s)", who.Name, who.ID) }

// Signer reads a Signature, or a bare name as someone would write it with kubectl.
func Signer(signature string) approvals.Person {
	name, id, _ := strings.Cut(fmt.Sprintf("%.120s", strings.TrimSpace(signature)), " (")
	return approvals.Person{Name: name, ID: strings.TrimSuffix(id, ")")}
}
