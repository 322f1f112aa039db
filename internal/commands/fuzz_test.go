package commands

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/policy"
)

func FuzzDuration(f *testing.F) {
	for _, text := range []string{"", "90m", "1h30m", "1.5h", "for an hour", "2 hours 5 mins", "0s", "0.1s", "31d", "1e9h", "-1h", strings.Repeat("9", 400) + "w"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		length, ok := readDuration(strings.Fields(text))
		if ok != (length > 0) || length < 0 || length > maxLength+time.Second {
			t.Fatalf("%q reads as %s, %t", text, length, ok)
		}
		if again, _ := readDuration([]string{spell(length)}); again != length {
			t.Errorf("%s is spelt %s, which reads as %s", length, spell(length), again)
		}
	})
}

func fuzzCluster(f *testing.F) *cluster {
	c := newCluster(f, "node-1", "node-12")
	c.stall("node-1")
	return c
}

// changesBy returns what do has asked of the engine.
func (c *cluster) changesBy(t *testing.T, do func()) []string {
	c.t, c.changes = t, nil
	do()
	return c.changes
}

func FuzzArguments(f *testing.F) {
	for _, text := range []string{
		"heal node-1 reboot", "heal reboot on 10.0.0.2", "heal on with", "heal node rebot", "snooze 2h node-1", "snooze node-1 31d", "snooze 1",
		"unsnooze i-bp1x", "pause", "pause 1h “a <!channel>”", "pause 9x", "pause 99w", "resume", "resume node-1", "why 日", "history", "status all", "diagnose 12",
	} {
		f.Add(text)
	}
	c := fuzzCluster(f)
	f.Fuzz(func(t *testing.T, text string) {
		command, err := bot.ParseCommand(text)
		if err != nil || command.Verb == "digest" {
			return
		}
		for _, who := range []approvals.Person{viewer, {ID: approver.ID, Outsider: true}} {
			if changes := c.changesBy(t, func() { c.send(who, "", text) }); len(changes) > 0 {
				t.Errorf("%+v changed %q", who, changes)
			}
		}
		changes := c.changesBy(t, func() { c.run(text) })
		if len(changes) > 1 || command.Verb == "pause" && len(changes) == 0 {
			t.Fatalf("the changes are %q", changes)
		}
		if len(changes) == 1 && !c.couldMean(command, strings.Fields(changes[0])) {
			t.Errorf("the change is %q", changes[0])
		}
	})
}

// couldMean reports whether a change is the command's own kind, within its limits, and not a guess.
func (c *cluster) couldMean(command bot.Command, change []string) bool {
	within := func(text string, least time.Duration) bool {
		length, err := time.ParseDuration(text)
		return err == nil && least <= length && length <= maxLength
	}
	if change[0] != command.Verb {
		return false
	}
	switch command.Verb {
	case "heal":
		return c.nodes[change[1]] != nil && slices.Contains(command.Args, change[2]) && slices.Contains(operationNames(c.rules), change[2])
	case "snooze":
		return c.nodes[change[1]] != nil && within(change[2], time.Second)
	case "unsnooze":
		return c.nodes[change[1]] != nil && len(command.Args) == 1
	case "pause":
		return within(change[1], 0)
	}
	return command.Verb == "resume" && len(command.Args) == 0
}

func FuzzButtonValue(f *testing.F) {
	c := fuzzCluster(f)
	c.pause = policy.Pause{On: true, Since: noon}
	resume := notify.ResumeButton(c.pause)
	for _, value := range []string{
		"", "//", "node-1/uid-node-1/reboot", "node-1/uid-node-12/reboot", "node-1//reboot", "node-1/uid-node-1/a/b", "\xff/\x00/<!here>", resume.Value, "since-0",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		var want []string
		if name, uid, operation, ok := notify.ReadHealButton(value); ok {
			if again := notify.HealButton(name, uid, operation, "").Value; again != value {
				t.Errorf("%q is read as the button %q", value, again)
			}
			if node := c.nodes[name]; node != nil && node.UID == uid {
				want = append(want, strings.TrimSpace("heal "+name+" "+operation))
			}
		}
		if value == resume.Value {
			want = append(want, "resume")
		}
		got := c.changesBy(t, func() {
			for _, action := range []bot.Action{bot.Heal, bot.Resume} {
				c.press(viewer, bot.Button{Action: action, Value: value})
				c.press(approver, bot.Button{Action: action, Value: value})
			}
		})
		if !slices.Equal(got, want) {
			t.Errorf("the changes are %q, want %q", got, want)
		}
	})
}
