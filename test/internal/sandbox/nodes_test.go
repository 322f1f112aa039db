package sandbox_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func TestANodeStartsLongReadyWithWorkloads(t *testing.T) {
	ready := condition(t, "node-1", corev1.NodeReady)
	if ready.Status != corev1.ConditionTrue || time.Since(ready.LastTransitionTime.Time) < time.Hour {
		t.Errorf("got %v, want Ready for hours", ready)
	}
	if spec := getNode(t, "node-1").Spec; len(spec.Taints) > 0 || !strings.HasPrefix(spec.ProviderID, "cn-hangzhou.i-") {
		t.Errorf("got %v, want no taints and an ECS provider id", spec)
	}
	if pods := kubectl(t, "get", "pods", "--field-selector=spec.nodeName=node-1,status.phase=Running"); !strings.Contains(pods, "shop-web") {
		t.Errorf("got pods %q, want one of shop-web", pods)
	}
}

func TestAFaultShowsAtOnceAndItsWarningRepeats(t *testing.T) {
	breakNode(t, "node-2", "runtime-message-too-large")

	ready := condition(t, "node-2", corev1.NodeReady)
	if ready.Status != corev1.ConditionFalse || time.Since(ready.LastTransitionTime.Time) > time.Hour {
		t.Errorf("got %v, want newly NotReady", ready)
	}
	if kept := condition(t, "node-2", corev1.NodeDiskPressure); time.Since(kept.LastTransitionTime.Time) < time.Hour {
		t.Errorf("an unchanged condition got a new transition time: %v", kept)
	}
	for _, reason := range []string{"ContainerGCFailed", "NodeNotReady"} {
		if got := events(t, "node-2", reason); len(got) != 1 {
			t.Fatalf("got %d %s events, want 1", len(got), reason)
		}
	}
	eventually(t, "the one warning has been counted again", func() bool {
		got := events(t, "node-2", "ContainerGCFailed")
		return len(got) == 1 && got[0].Count > 1 && got[0].LastTimestamp.After(got[0].FirstTimestamp.Time)
	})
}

func TestWhatHappensOnTheMachineReachesTheCluster(t *testing.T) {
	breakNode(t, "node-3", "clock-unsynced")
	eventually(t, "the state shows the fault", func() bool {
		got := box.State().Nodes[2]
		return cmp.Equal(got, sandbox.NodeState{
			Name: "node-3", Ready: "True", Conditions: []corev1.NodeConditionType{"NTPProblem"}, Faults: []string{"clock-unsynced"}, Pods: got.Pods,
		})
	})

	box.Machine("node-3").Run(t.Context(), "systemctl restart chronyd.service")
	eventually(t, "NTPProblem clears", func() bool { return condition(t, "node-3", "NTPProblem").Status == corev1.ConditionFalse })

	bootID := getNode(t, "node-3").Status.NodeInfo.BootID
	box.Machine("node-3").Reboot()
	eventually(t, "the reboot shows", func() bool {
		return getNode(t, "node-3").Status.NodeInfo.BootID != bootID && len(events(t, "node-3", "Rebooted")) > 0
	})
}

func TestARestartOfTheDetectorHidesALogCondition(t *testing.T) {
	breakNode(t, "node-3", "kernel-deadlock")
	before := condition(t, "node-3", "KernelDeadlock")

	post(t, "/sandbox/detector", `{"node": "node-3"}`)

	after, faults := condition(t, "node-3", "KernelDeadlock"), box.Machine("node-3").Report().Faults
	if before.Status != corev1.ConditionTrue || after.Status != corev1.ConditionFalse || len(faults) != 1 {
		t.Errorf("got %s and then %s with the faults %v, want True, False and one fault", before.Status, after.Status, faults)
	}
}

func TestTheDetectorOutlivesKubeletWhichAloneTellsOfAReboot(t *testing.T) {
	must(t, box.Fault(t.Context(), "node-2", "kubelet-unreachable", "restart-kubelet"))
	bootID, ready := getNode(t, "node-2").Status.NodeInfo.BootID, condition(t, "node-2", corev1.NodeReady)

	box.Machine("node-2").Reboot()
	eventually(t, "the detector has posted since kubelet fell silent", func() bool {
		return condition(t, "node-2", "NTPProblem").LastHeartbeatTime.After(ready.LastTransitionTime.Add(time.Second))
	})
	if now := condition(t, "node-2", corev1.NodeReady); !cmp.Equal(now, ready) || getNode(t, "node-2").Status.NodeInfo.BootID != bootID {
		t.Errorf("a dead kubelet posted: %v", getNode(t, "node-2").Status)
	}

	must(t, box.Fault(t.Context(), "node-2", "healthy", ""))
	if getNode(t, "node-2").Status.NodeInfo.BootID == bootID || len(events(t, "node-2", "Rebooted")) != 1 ||
		condition(t, "node-2", corev1.NodeReady).Status != corev1.ConditionTrue {
		t.Errorf("want a new boot id, its event and Ready, got %v", getNode(t, "node-2").Status)
	}
}

func TestTheKubeletKeepsWhatAPersonChanged(t *testing.T) {
	kubectl(t, "cordon", "node-4")
	kubectl(t, "patch", "node", "node-4", "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "PIDPressure", "status": "True"}]}}`)

	breakNode(t, "node-4", "clock-unsynced")

	if !getNode(t, "node-4").Spec.Unschedulable || condition(t, "node-4", corev1.NodePIDPressure).Status != corev1.ConditionTrue {
		t.Errorf("the cordon or the patched condition is gone: %v", getNode(t, "node-4"))
	}
}

func TestADeletedNodeStaysDeleted(t *testing.T) {
	kubectl(t, "delete", "node", "node-7")

	wantError(t, box.Fault(t.Context(), "node-7", "clock-unsynced", ""), "deleted")
	eventually(t, "the state leaves the node out", func() bool {
		return !slices.ContainsFunc(box.State().Nodes, func(n sandbox.NodeState) bool { return n.Name == "node-7" })
	})
}

func TestPodsMoveOnlyWhileTheKubeletIsUp(t *testing.T) {
	pods := box.Client.CoreV1().Pods(metav1.NamespaceDefault)
	get := func() (*corev1.Pod, error) { return pods.Get(t.Context(), "probe", metav1.GetOptions{}) }
	kubectl(t, "run", "probe", "--image=example.com/probe", `--overrides={"spec": {"nodeName": "node-5"}}`)
	kubectl(t, "wait", "pod/probe", "--for=condition=Ready", "--timeout=1m")

	breakNode(t, "node-5", "kubelet-unreachable")
	must(t, pods.Delete(t.Context(), "probe", metav1.DeleteOptions{}))
	// This warning comes from the node problem detector, and its repeats show that the node's loop has run since.
	breakNode(t, "node-5", "conntrack-full")
	eventually(t, "the node has made more passes", func() bool {
		got := events(t, "node-5", "ConntrackFull")
		return len(got) > 0 && got[0].Count > 2
	})
	if _, err := get(); err != nil {
		t.Fatalf("the pod should be stuck terminating: %v", err)
	}

	must(t, box.Fault(t.Context(), "node-5", "healthy", ""))
	eventually(t, "the pod is gone", func() bool {
		_, err := get()
		return apierrors.IsNotFound(err)
	})
}

func TestTheWorkloadsBlockNoDrain(t *testing.T) {
	kubectl(t, "drain", "node-6", "--timeout=1m")
	kubectl(t, "rollout", "status", "deployment/shop-web", "--timeout=1m")
}
