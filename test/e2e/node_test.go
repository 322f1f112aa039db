package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// node is one test's view of one node: its card, its thread, its jobs and its executions.
type node struct {
	t    *testing.T
	box  *rig
	name string
	uid  string
}

// freshNode adds a node with no pods. In a shared sandbox it has a pool and a zone to itself.
func (box *rig) freshNode() *node {
	t := box.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	name, err := box.AddNode(ctx)
	must(t, err)
	n := box.follow(name)
	if box.shared {
		n.patch(fmt.Sprintf(`{"metadata": {"labels": {"alibabacloud.com/nodepool-id": %q, %q: "zone-%[1]s"}}}`, n.name, corev1.LabelTopologyZone))
	}
	return n
}

// follow watches a node. When the test ends the stand-ins must have had nothing
// to refuse, and the node is deleted, which ends its incident. Its NodeJobs
// go too, or the guards would count them against the next test.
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
				t.Logf("card of %s:\n%s\n%v\nthread:\n%s", name, card.Shown, actions(card), shown(n.thread(card)))
			}
		}
		if t.Failed() {
			t.Logf("the bot's log:\n%s", box.botLog()[logged:])
		}
		if err := box.Client.CoreV1().Nodes().Delete(context.Background(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			must(t, err)
		}
		must(t, box.resources.Jobs.DeleteCollection(context.Background(), metav1.DeleteOptions{}, n.jobSelector()))
	})
	return n
}

func (n *node) fault(cause, curedBy string) {
	n.t.Helper()
	must(n.t, n.box.Fault(n.t.Context(), n.name, cause, curedBy))
}

func (n *node) object() *corev1.Node {
	n.t.Helper()
	object, err := n.box.Client.CoreV1().Nodes().Get(context.Background(), n.name, metav1.GetOptions{})
	must(n.t, err)
	return object
}

// patch changes the Node as kubectl would.
func (n *node) patch(patch string) {
	n.t.Helper()
	_, err := n.box.Client.CoreV1().Nodes().Patch(n.t.Context(), n.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must(n.t, err)
}

func (n *node) cordoned() bool { return n.object().Spec.Unschedulable }

// awaitGivenBack waits for the node to have no cordon, and no annotation of the bot's.
func (n *node) awaitGivenBack() {
	n.t.Helper()
	await(n.t, n.name+" to lose the bot's cordon and annotations", func() bool {
		object := n.object()
		for key := range object.Annotations {
			if key == scaleDownDisabled || strings.HasPrefix(key, "nodes.alibabacloud.com/") {
				return false
			}
		}
		return !object.Spec.Unschedulable
	})
}

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

func (n *node) jobSelector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: v1beta1.LabelNodeUID + "=" + n.uid}
}

// jobs returns the node's NodeJobs, leaving out read-only probes.
func (n *node) jobs() []v1beta1.NodeJob {
	n.t.Helper()
	list, err := n.box.resources.Jobs.List(context.Background(), n.jobSelector())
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
