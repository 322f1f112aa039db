package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const (
	patience = 60 * time.Second
	readOnly = "collect-diagnostics"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func (box *rig) kubectl(stdin string, args ...string) string {
	t := box.t
	t.Helper()
	output, err := box.RunKubectl(context.Background(), stdin, append([]string{"-n", "kube-system"}, args...)...)
	must(t, err)
	return output
}

// applyRules applies a default-node-repairer, and puts the chart's rules back after the test.
func (box *rig) applyRules(manifest string) {
	t := box.t
	t.Helper()
	before, err := box.resources.Repairers.Get(t.Context(), v1beta1.DefaultRepairerName, metav1.GetOptions{})
	must(t, err)
	spec, err := json.Marshal(before.Spec)
	must(t, err)
	apply := func(manifest string) {
		box.kubectl(manifest, "apply", "-f", "-")
		await(t, "the bot to read the rules", func() bool {
			r, err := box.resources.Repairers.Get(context.Background(), v1beta1.DefaultRepairerName, metav1.GetOptions{})
			return err == nil && len(r.Status.Conditions) == 1 && r.Status.Conditions[0].ObservedGeneration == r.Generation
		})
	}
	t.Cleanup(func() { apply(repairer(string(spec))) })
	apply(manifest)
}

func repairer(spec string) string {
	return "apiVersion: nodes.alibabacloud.com/v1beta1\nkind: NodeRepairer\n" +
		"metadata: {name: default-node-repairer, namespace: kube-system}\nspec: " + spec
}

// restartBot runs the bot with other flags or another environment until the test ends.
func (box *rig) restartBot(args, env []string) {
	t := box.t
	t.Helper()
	t.Cleanup(func() { must(t, box.RestartBot(context.Background(), nil, nil)) })
	must(t, box.RestartBot(t.Context(), args, env))
}

// node is one test's view of one node: its card, its thread, its jobs and its executions.
type node struct {
	t    *testing.T
	box  *rig
	name string
	uid  string
}

// freshNode returns a node that no test has used.
func (box *rig) freshNode() *node {
	t := box.t
	t.Helper()
	box.nodesUsed++
	return box.follow(fmt.Sprintf("node-%d", box.nodesUsed))
}

// follow watches a node. When the test ends the stand-ins must have had nothing
// to refuse, and the node is deleted, which ends its incident.
func (box *rig) follow(name string) *node {
	t := box.t
	t.Helper()
	object, err := box.Client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	n := &node{t: t, box: box, name: name, uid: string(object.UID)}

	logged, slackBefore, oosBefore := len(box.botLog()), len(box.Slack.Violations()), len(box.OOS.Violations())
	t.Cleanup(func() {
		if refused := slices.Concat(box.Slack.Violations()[slackBefore:], box.OOS.Violations()[oosBefore:]); len(refused) > 0 {
			t.Errorf("the real services would have refused: %q", refused)
		}
		if repeats := box.OOS.Repeats(); repeats > 0 {
			t.Errorf("StartExecution was repeated %d times", repeats)
		}
		if t.Failed() || testing.Verbose() {
			for _, card := range n.cards() {
				t.Logf("card of %s:\n%s\nthread:\n%s", name, card.Shown, shown(n.thread(card)))
			}
		}
		if t.Failed() {
			t.Logf("the bot's log:\n%s", box.botLog()[logged:])
		}
		if err := box.Client.CoreV1().Nodes().Delete(context.Background(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			must(t, err)
		}
	})
	return n
}

func (n *node) fault(cause, curedBy string) {
	n.t.Helper()
	must(n.t, n.box.Fault(n.t.Context(), n.name, cause, curedBy))
}

func (n *node) cards() []fakeslack.Message {
	return slices.DeleteFunc(n.box.Messages(), func(m fakeslack.Message) bool {
		return m.ThreadTS != "" || !strings.Contains(string(m.Metadata.EventPayload), n.uid)
	})
}

// awaitCard waits for the node's card to show every part, and requires it to be the only card.
func (n *node) awaitCard(parts ...string) fakeslack.Message {
	n.t.Helper()
	var cards []fakeslack.Message
	await(n.t, fmt.Sprintf("the card of %s to show %q", n.name, parts), func() bool {
		cards = n.cards()
		return len(cards) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(cards[len(cards)-1].Shown, part) })
	})
	if len(cards) != 1 {
		n.t.Fatalf("%s has %d cards, want 1", n.name, len(cards))
	}
	return cards[0]
}

func (n *node) thread(card fakeslack.Message) []fakeslack.Message {
	return slices.DeleteFunc(n.box.Messages(), func(m fakeslack.Message) bool { return m.ThreadTS != card.TS })
}

func shown(messages []fakeslack.Message) string {
	var text strings.Builder
	for _, m := range messages {
		text.WriteString(m.Shown + "\n")
	}
	return text.String()
}

func (n *node) awaitReply(part string) fakeslack.Message {
	n.t.Helper()
	card := n.awaitCard()
	var reply fakeslack.Message
	await(n.t, fmt.Sprintf("the thread of %s to show %q", n.name, part), func() bool {
		replies := n.thread(card)
		i := slices.IndexFunc(replies, func(m fakeslack.Message) bool { return strings.Contains(m.Shown, part) })
		if i >= 0 {
			reply = replies[i]
		}
		return i >= 0
	})
	return reply
}

// awaitHealed waits for the end of a story, and requires that the thread told nothing twice.
func (n *node) awaitHealed() fakeslack.Message {
	n.t.Helper()
	card := n.awaitCard(n.name + " healed")
	n.awaitReply("Healed by")
	told := map[string]bool{}
	for _, reply := range n.thread(card) {
		key := string(reply.Metadata.EventPayload)
		if told[key] {
			n.t.Errorf("the thread repeats %q", reply.Shown)
		}
		told[key] = true
	}
	return card
}

// ask is an open request for approval, as someone's screen shows it.
type ask struct {
	t     *testing.T
	box   *rig
	card  fakeslack.Message
	value string
}

func (n *node) awaitAsk(operation string) ask {
	n.t.Helper()
	card := n.awaitCard("run " + operation + " on " + n.name + "?")
	if len(card.Buttons) != 2 || card.Buttons[0].ActionID != "approve" || card.Buttons[1].ActionID != "deny" {
		n.t.Fatalf("buttons = %+v, want approve and deny", card.Buttons)
	}
	return ask{n.t, n.box, card, card.Buttons[0].Value}
}

func (a ask) click(user, action string) {
	a.t.Helper()
	must(a.t, a.box.Click(a.t.Context(), user, a.card.TS, action, a.value))
}

// clickRefused clicks, and waits for a new message that only that user sees.
func (a ask) clickRefused(user, action, why string) {
	a.t.Helper()
	before := len(a.box.Messages())
	a.click(user, action)
	await(a.t, fmt.Sprintf("%s to be told %q", user, why), func() bool {
		return slices.ContainsFunc(a.box.Messages()[before:], func(m fakeslack.Message) bool {
			return m.User == user && strings.Contains(m.Shown, why)
		})
	})
}

// jobs returns the node's NodeJobs, leaving out read-only probes.
func (n *node) jobs() []v1beta1.NodeJob {
	n.t.Helper()
	list, err := n.box.resources.Jobs.List(context.Background(), metav1.ListOptions{LabelSelector: v1beta1.LabelNodeUID + "=" + n.uid})
	must(n.t, err)
	return slices.DeleteFunc(list.Items, func(job v1beta1.NodeJob) bool { return job.Spec.Operation == readOnly })
}

// awaitCure waits for a job to be credited with the cure, and requires it to be the node's only one.
func (n *node) awaitCure() v1beta1.NodeJob {
	n.t.Helper()
	await(n.t, "a NodeJob that cured", func() bool {
		return slices.ContainsFunc(n.jobs(), func(job v1beta1.NodeJob) bool { return job.Status.Outcome == v1beta1.OutcomeCured })
	})
	jobs := n.jobs()
	if len(jobs) != 1 {
		n.t.Fatalf("%s has %d NodeJobs, want 1", n.name, len(jobs))
	}
	return jobs[0]
}

// wantRepairs compares what OOS was asked to start, leaving out read-only evidence.
func (n *node) wantRepairs(operations ...string) {
	n.t.Helper()
	var got []string
	for _, execution := range n.box.Executions() {
		if execution.Node == n.name && execution.Operation != readOnly {
			got = append(got, execution.Operation)
		}
	}
	if diff := cmp.Diff(operations, got, cmpopts.EquateEmpty()); diff != "" {
		n.t.Errorf("executions on %s (-want +got):\n%s", n.name, diff)
	}
}

func (n *node) wantCommands(commands ...string) {
	n.t.Helper()
	if diff := cmp.Diff(commands, n.box.Machine(n.name).Commands(), cmpopts.EquateEmpty()); diff != "" {
		n.t.Errorf("commands on %s (-want +got):\n%s", n.name, diff)
	}
}

// wantUnvisited is wantUntouched with not even a probe.
func (n *node) wantUnvisited() {
	n.t.Helper()
	n.wantUntouched()
	if i := slices.IndexFunc(n.box.Executions(), func(e sandbox.Execution) bool { return e.Node == n.name }); i >= 0 {
		n.t.Errorf("OOS was asked for %+v", n.box.Executions()[i])
	}
}

func (n *node) wantUntouched() {
	n.t.Helper()
	n.wantRepairs()
	n.wantCommands()
	if jobs := n.jobs(); len(jobs) > 0 {
		n.t.Errorf("%s has %d NodeJobs, want none", n.name, len(jobs))
	}
}
