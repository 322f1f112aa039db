package judge

import (
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// services is what the stand-ins and the machines held at one moment.
type services struct {
	commands      map[string][]string
	starts        []fakeoos.Start
	oosViolations []string
	versions      []fakeslack.Version
	standing      []fakeslack.Message
}

// look reads the machines first, so that no effect is seen without its start.
func (w *Witness) look() services {
	w.mu.Lock()
	machines := maps.Clone(w.seen)
	w.mu.Unlock()
	s := services{commands: map[string][]string{}}
	for m, name := range machines {
		s.commands[name] = append(s.commands[name], m.Commands()...)
	}
	s.starts, s.oosViolations = w.box.OOS.Starts(), w.box.OOS.Violations()
	s.versions, s.standing = w.box.Slack.Versions(), w.box.Slack.Messages()
	return s
}

func (r *record) readServices(s services) {
	r.commands = s.commands
	r.readStarts(s.starts)
	for _, text := range s.oosViolations {
		r.violations = append(r.violations, violation{text: "OOS: " + text})
	}
	byTS := map[string]*message{}
	for _, v := range s.versions {
		entry(byTS, &r.messages, v.TS).read(v)
	}
	for _, m := range s.standing {
		if seconds, err := strconv.ParseFloat(m.TS, 64); err == nil && m.User != "" {
			r.refusals = append(r.refusals, deed{m.User, time.UnixMicro(int64(seconds * 1e6))})
		}
	}
}

// readStarts looks for each key in every version of every job, since a mark can be taken back and a job deleted.
func (r *record) readStarts(starts []fakeoos.Start) {
	owners := map[string]start{}
	for _, j := range r.jobs {
		for _, v := range j.states {
			for i, step := range v.value.Steps {
				owners[step.Key] = start{job: j, step: i}
			}
		}
	}
	delete(owners, "")
	for _, s := range starts {
		key := s.Tags["noderepair-step"]
		r.starts = append(r.starts, start{
			at: s.At, instance: s.InstanceID, key: key, operation: s.Tags["noderepair-operation"],
			reboots: s.Reboots, forced: s.Forced, failed: s.Failed, repeats: s.Repeats, job: owners[key].job, step: owners[key].step,
		})
	}
}

// The kinds of message, as their metadata has them.
const (
	card  = "noderepair_card"
	reply = "noderepair_reply"
	page  = "noderepair_page"
)

type message struct {
	kind, ts, thread string
	// key names a reply or a page, and node and nodeUID a card's node.
	key, node string
	nodeUID   types.UID
	faces     history[face]
}

// face is what a message showed. The incident can change, since a card outlives a lost state file.
type face struct {
	incident     string
	open, healed bool
	shown        string
	buttons      []button
}

type button struct {
	action, label, value string
	// operation is that of the plan above the button.
	operation string
}

func (m *message) posted() time.Time { return m.faces[0].at }

func (m *message) read(v fakeslack.Version) {
	var tag struct {
		Key, Incident, Node, Open string
		NodeUID                   types.UID `json:"node_uid"`
	}
	_ = json.Unmarshal(v.Metadata.EventPayload, &tag) // a message with no metadata is of no kind
	m.kind, m.ts, m.thread = v.Metadata.EventType, v.TS, v.ThreadTS
	m.key, m.node, m.nodeUID = tag.Key, tag.Node, tag.NodeUID
	m.faces.add(v.At, face{
		incident: tag.Incident, open: tag.Open == "true", healed: strings.Contains(v.Text, tag.Node+" healed"),
		shown: v.Shown, buttons: buttonsOf(v.Message),
	})
}

var planLine = regexp.MustCompile("^\\*Plan:\\* `([^`]+)`")

func buttonsOf(m fakeslack.Message) []button {
	var blocks []struct {
		ID   string `json:"block_id"`
		Text struct{ Text string }
	}
	_ = json.Unmarshal(m.Blocks, &blocks) // the stand-in has checked them
	planAbove, operation := map[string]string{}, ""
	for _, block := range blocks {
		if plan := planLine.FindStringSubmatch(block.Text.Text); plan != nil {
			operation = plan[1]
		}
		planAbove[block.ID] = operation
	}
	var buttons []button
	for _, b := range m.Buttons {
		buttons = append(buttons, button{b.ActionID, b.Label, b.Value, planAbove[b.BlockID]})
	}
	return buttons
}
