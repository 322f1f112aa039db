package e2e_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const crowdSize = 20

func TestTwentyApprovedAtOnceAreDisruptedOneAtATime(t *testing.T) {
	t.Parallel()
	box := &rig{world: office.crowd, t: t}
	// Of the disruptive operations this is the quickest, as it collects no evidence.
	const operation = "force-reboot"
	box.applyRules(`{limits: {maxUnhealthy: 100%}, rules: [{detector: {type: cause, cause: clock-unsynced}, healers: [{nodeOperation: force-reboot}]}]}`)
	var nodes []*node
	for range crowdSize {
		n := box.freshNode()
		n.fault("clock-unsynced", operation)
		nodes = append(nodes, n)
	}
	var asks []screen
	for _, n := range nodes {
		asks = append(asks, n.awaitAsk(operation))
	}
	box.forbidOverlapAtOOS()
	wantOneJobAtATime := box.watchJobs()

	// Unlike the sandbox's Click, this one fails if the ack is not within Slack's three seconds.
	var clicks sync.WaitGroup
	for _, ask := range asks {
		clicks.Go(func() {
			if err := box.Slack.Click(t.Context(), "approver", ask.card.TS, "approve", ask.value); err != nil {
				t.Errorf("the click for %s: %v", ask.name, err)
			}
		})
	}
	clicks.Wait()
	wantOneJobAtATime()
	for _, n := range nodes {
		n.awaitCure()
		n.wantRepairs(operation)
	}
}

// forbidOverlapAtOOS fails the test if a repair is started before the last has ended.
func (box *rig) forbidOverlapAtOOS() {
	box.t.Cleanup(func() { box.OOS.SetHook(nil) })
	box.OOS.SetHook(func(call fakeoos.Call) bool {
		if call.Action == fakeoos.StartExecution && call.Stage == fakeoos.Accepted {
			open := slices.DeleteFunc(box.Executions(), func(e sandbox.Execution) bool { return e.Operation == readOnly || e.Status == "Success" })
			if len(open) > 1 {
				box.t.Errorf("OOS has these open at once: %+v", open)
			}
		}
		return false
	})
}

// watchJobs returns a function that goes through every change of the crowd's NodeJobs, in the API server's order.
func (box *rig) watchJobs() (wantOneAtATime func()) {
	t := box.t
	t.Helper()
	list, err := box.resources.Jobs.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return func() {
		t.Helper()
		changes, err := box.resources.Jobs.Watch(t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion, TimeoutSeconds: new(int64(4 * patience.Seconds()))})
		must(t, err)
		defer changes.Stop()
		open, ended := sets.New[string](), sets.New[string]()
		for ended.Len() < crowdSize {
			change := <-changes.ResultChan()
			switch job, ok := change.Object.(*v1beta1.NodeJob); {
			case !ok:
				t.Fatalf("the watch ended after %d jobs: %+v", ended.Len(), change)
			case job.Spec.Operation == readOnly:
			case job.Status.Phase.Finished():
				open.Delete(job.Spec.NodeName)
				ended.Insert(job.Spec.NodeName)
			case open.Insert(job.Spec.NodeName).Len() > 1:
				t.Fatalf("these are disrupted at once: %v", sets.List(open))
			}
		}
	}
}

func TestNodesAreLeftAloneWithTheReason(t *testing.T) {
	box := lease(t)
	box.applyRules(`{limits: {maxUnhealthy: 100%}, rules: [{detector: {type: cause, cause: clock-unsynced}, healers: [{nodeOperation: restart-ntpd}]}]}`)
	taint := func(key string) string {
		return fmt.Sprintf(`{"spec": {"taints": [{"key": %q, "effect": "NoSchedule"}]}}`, key)
	}
	optedOut, twin := box.freshNode(), box.freshNode()
	optedOut.patch(fmt.Sprintf(`{"metadata": {"labels": {%q: "true"}}}`, v1beta1.LabelExclude))
	box.bareNode("stale", twin.object().Spec.ProviderID)
	reasons := map[*node]string{optedOut: "it has opted out", twin: "stale claims the same ECS instance"}
	for reason, mark := range map[string]string{
		"the autoscaler is removing it": taint("ToBeDeletedByClusterAutoscaler"),
		"its machine is shut down":      taint("node.cloudprovider.kubernetes.io/shutdown"),
		"ACK's own repair has it":       `{"metadata": {"labels": {"alibabacloud.com/node-needrepair": "true"}}}`,
	} {
		n := box.freshNode()
		n.patch(mark)
		reasons[n] = reason
	}

	for n := range reasons {
		n.fault("clock-unsynced", "")
	}
	for n, reason := range reasons {
		n.awaitCard("Left alone: " + reason)
		n.wantUnvisited()
	}
	twin.awaitCall("needs a person", "approver", "approver2")

	optedOut.patch(fmt.Sprintf(`{"metadata": {"labels": {%q: null}}}`, v1beta1.LabelExclude))
	optedOut.awaitHealed()
}

func TestObservingRuleSaysWhatItWouldDoAndTouchesNothing(t *testing.T) {
	n := share(t).freshNode()
	n.run(1, barePod("name: web"))
	n.ownRules(`{rules: [{mode: observe, detector: {type: cause, cause: kernel-deadlock}, healers: [{nodeOperation: reboot, approval: none}]}]}`)
	n.fault("kernel-deadlock", "")

	card := n.awaitCard("would run reboot on "+n.name, "The mode is observe", "would run reboot without asking", "Hits 1 pod")
	if got := actions(card); !slices.Equal(got, []string{"details"}) {
		t.Errorf("buttons = %v, want only details", got)
	}
	wantText(t, "the details", n.details(), "has ECS reboot the instance")
	n.wantUnvisited()
	n.wantRunning("web")
	if object := n.object(); object.Spec.Unschedulable || object.Annotations[scaleDownDisabled] != "" {
		t.Errorf("cordoned = %v and annotations = %v", object.Spec.Unschedulable, object.Annotations)
	}
}

func TestCardOfANodeWith250PodsFitsSlack(t *testing.T) {
	n := lease(t).freshNode()
	const pinned, longName = "nodeName: $NODE, volumes: [{name: scratch, emptyDir: {}}]", "a-workload-with-a-name-that-is-nearly-as-long-as-it-may-be"
	objects := []object{deployment(longName+"-a", 120, pinned), budget(longName+"-a", 119), deployment(longName+"-b", 100, pinned)}
	for i := range 15 {
		objects = append(objects, deployment(fmt.Sprint(longName, "-", i), 1, pinned), barePod(fmt.Sprint("name: ", longName, "-", i)))
	}
	n.run(250, objects...)
	// Or their controllers would make new pods for ever, once the node is gone.
	t.Cleanup(func() { n.box.kubectl("", "delete", "namespace", n.name, "--wait=false") })
	n.fault("kernel-deadlock", "")

	wantText(t, "the card", n.awaitAsk("reboot").card.Shown, "Hits 25", "more with no replica elsewhere", "No controller", "235 emptyDirs")
	wantText(t, "the details", n.details(), "Pods", "1 emptyDir will be lost")
}
