package machine_test

import (
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/machine"
)

// The tables here hold what was seen on a real node (containerd 1.6, kubelet
// and crictl 1.34) whose list reply was over the limit.

// outcome is what a command does: works, or fails with this text.
type outcome string

const (
	works     outcome = ""
	notTried  outcome = "not tried"
	exhausted outcome = "code = ResourceExhausted desc = grpc: trying to send message larger than max"
	refuses   outcome = "is running, please stop it first"
)

// ids names what the commands work on. The bulk is in the pod "crasher".
const ids = `
pod() { crictl pods -q --label io.kubernetes.pod.name=$1; }
web=$(pod web) bulk=$(pod crasher) straggler=$(pod straggler)
running=$(crictl ps -q --pod $web) exited=$(crictl ps -q --pod $web --state exited)
`

func TestCommandsOnAnOversizedList(t *testing.T) {
	machines := map[string]*machine.Machine{tooLarge: broken(t, tooLarge, ""), tooManyPods: broken(t, tooManyPods, "")}
	// The rows share the machines, so those that remove something come last.
	for _, tc := range []struct {
		command               string
		containers, sandboxes outcome
	}{
		{"crictl ps", works, works},
		{"crictl ps -a", exhausted, works},
		{"crictl ps -a -q", exhausted, works},
		{"crictl ps -a --state exited", exhausted, works},
		{"crictl ps -a --last 1", exhausted, notTried},
		{"crictl ps -a --name web", exhausted, notTried},
		{"crictl ps -a --pod $bulk", exhausted, works},
		{"crictl ps -a --pod $web", works, works},
		{"crictl ps -a --id $exited", works, notTried},
		{"crictl ps -a --label io.kubernetes.pod.name=web", works, notTried},
		{"crictl inspect $exited", works, notTried},
		{"crictl info", works, notTried},
		{"crictl pods", works, exhausted},
		{"crictl pods --state notready", works, exhausted},
		{"crictl pods --name web", notTried, exhausted},
		{"crictl pods --namespace kube-system", notTried, exhausted},
		{"crictl pods --state ready", works, works},
		{"crictl pods --id $web", notTried, works},
		{"ctr -n k8s.io containers ls -q", works, works},
		{"crictl rm $running", refuses, notTried},
		{"crictl rmp $web", refuses, notTried},
		{"crictl rmp --all", notTried, exhausted},
		{"crictl rm $exited", works, notTried},
		{"crictl rmp $straggler", works, works},
		{"crictl rm --all", exhausted, refuses},
	} {
		for fault, want := range map[string]outcome{tooLarge: tc.containers, tooManyPods: tc.sandboxes} {
			if want == notTried {
				continue
			}
			m := machines[fault]
			out, status := m.Run(t.Context(), ids+tc.command)
			if (status == 0) != (want == works) || out == "" || !strings.Contains(out, string(want)) {
				t.Errorf("%s: %s gave status %d and %.200q, want %q", fault, tc.command, status, out, want)
			}
			check(t, "faults after "+tc.command, []string{fault}, m.Report().Faults)
		}
	}
	check(t, "exited containers after rm --all", "", mustRun(t, machines[tooManyPods], "crictl ps -q --state exited"))
}

func TestRemediesThatDoNotCureAnOversizedList(t *testing.T) {
	for _, fault := range []string{tooLarge, tooManyPods} {
		t.Run(fault, func(t *testing.T) {
			m := broken(t, fault, "")
			mustRun(t, m, "systemctl is-active kubelet containerd && systemctl restart containerd")
			check(t, "after a restart of containerd", []string{plegStalled, gcFailed}, symptoms(m))

			mustRun(t, m, "systemctl restart kubelet")
			check(t, "after a restart of kubelet", []string{plegNeverRan, gcFailed}, symptoms(m))

			m = broken(t, fault, "")
			m.Reboot()
			check(t, "after a reboot", []string{plegNeverRan, gcFailed}, symptoms(m))
			check(t, "running after a reboot", "", mustRun(t, m, "crictl ps -q"))
		})
	}
}

func TestRaisingTheRuntimesLimitLeavesTheClients(t *testing.T) {
	m := broken(t, tooLarge, "")
	out := mustRun(t, m, `
		printf '[grpc]\n  max_send_message_size = 134217728\n' >>/etc/containerd/config.toml
		systemctl restart containerd && ! crictl ps -a`)
	for _, text := range []string{out, m.Report().Events[0].Message} {
		if !strings.Contains(text, "received message larger than max") {
			t.Errorf("got %q", text)
		}
	}
}

func TestCtrRemovesBehindCRIsBack(t *testing.T) {
	m := broken(t, tooLarge, "")
	out := mustRun(t, m, ids+`
		ctr -n k8s.io containers rm $exited && [ "$(crictl ps -a -q --id $exited)" = $exited ] && ! crictl rm $exited`)
	if !strings.Contains(out, "code = NotFound") {
		t.Errorf("crictl rm gave %q", out)
	}
	m.Run(t.Context(), "ctr -n k8s.io containers ls -q | head -n 500 | xargs ctr -n k8s.io containers rm")
	check(t, "symptoms", []string{plegStalled, gcFailed}, symptoms(m))
}

func TestRemovingOneByOneCuresAndRacesWithKubelet(t *testing.T) {
	for fault, script := range map[string]string{
		tooLarge:    `for id in $(first container); do [ -z "$(crictl ps -q --id $id --state exited)" ] || crictl rm $id; done`,
		tooManyPods: `for id in $(first sandbox); do [ -z "$(crictl pods -q --id $id --state notready)" ] || crictl rmp $id; done`,
	} {
		m := broken(t, fault, "")
		out := mustRun(t, m, `first() { ctr -n k8s.io containers ls -q "labels.\"io.cri-containerd.kind\"==$1" | head -n 35; }; `+script)
		check(t, fault+": symptoms", []string{}, symptoms(m))
		check(t, fault+": races lost", 1, strings.Count(out, "code = NotFound"))
	}
}

func TestRemovingASandboxKillsWhatItHolds(t *testing.T) {
	mustRun(t, machine.New("node-1"), ids+`
		[ -n "$(crictl ps -q --pod $straggler)" ] && crictl rmp $straggler && [ -z "$(crictl ps -q --pod $straggler)" ]`)
}
