package machine_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/test/internal/machine"
)

const (
	tooLarge     = "runtime-message-too-large"
	tooManyPods  = "runtime-message-too-large-sandboxes"
	plegStalled  = "Ready=False KubeletNotReady PLEG is not healthy: pleg was last seen active 30h17m27.791101751s ago; threshold is 3m0s"
	plegNeverRan = "Ready=False KubeletNotReady PLEG is not healthy: pleg has yet to be successful"
	gcFailed     = "Warning ContainerGCFailed rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max (16797216 vs. 16777216)"
)

func broken(t *testing.T, fault, curedBy string) *machine.Machine {
	t.Helper()
	m := machine.New("node-1")
	breakWith(t, m, fault, curedBy)
	return m
}

func breakWith(t *testing.T, m *machine.Machine, fault, curedBy string) {
	t.Helper()
	if err := m.Break(fault, curedBy); err != nil {
		t.Fatal(err)
	}
}

func mustRun(t *testing.T, m *machine.Machine, script string) string {
	t.Helper()
	out, status := m.Run(t.Context(), script)
	if status != 0 {
		t.Fatalf("%s: status %d: %s", script, status, out)
	}
	return strings.TrimSpace(out)
}

// signals returns a report's conditions and events, one to a line.
func signals(m *machine.Machine) []string {
	report := m.Report()
	var lines []string
	for _, c := range report.Conditions {
		lines = append(lines, fmt.Sprintf("%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message))
	}
	for _, e := range report.Events {
		lines = append(lines, e.Type+" "+e.Reason+" "+e.Message)
	}
	return lines
}

// symptoms returns the signals that a healthy machine does not give.
func symptoms(m *machine.Machine) []string {
	healthy := signals(machine.New("healthy"))
	return slices.DeleteFunc(signals(m), func(line string) bool { return slices.Contains(healthy, line) })
}

func check[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestHealthyReport(t *testing.T) {
	check(t, "signals", []string{
		"MemoryPressure=False KubeletHasSufficientMemory kubelet has sufficient memory available",
		"DiskPressure=False KubeletHasNoDiskPressure kubelet has no disk pressure",
		"PIDPressure=False KubeletHasSufficientPID kubelet has sufficient PID available",
		"Ready=True KubeletReady kubelet is posting ready status",
		"NTPProblem=False NTPIsUp ntp service is up",
	}, signals(machine.New("node-1")))
}

func TestSymptoms(t *testing.T) {
	const silent = "=Unknown NodeStatusUnknown Kubelet stopped posting node status."
	for faults, want := range map[string][]string{
		"clock-unsynced":                     {"NTPProblem=True NTPIsDown NTP service is not running"},
		"pleg-unhealthy":                     {plegStalled},
		tooLarge:                             {plegStalled, gcFailed},
		tooManyPods:                          {plegStalled, gcFailed},
		tooLarge + "-silent":                 {plegStalled},
		tooLarge + "-early":                  {gcFailed},
		tooLarge + "-early " + tooLarge:      {plegStalled, gcFailed},
		tooLarge + " kubelet-unreachable":    {"MemoryPressure" + silent, "DiskPressure" + silent, "PIDPressure" + silent, "Ready" + silent},
		"runtime-down csi-not-ready":         {"Ready=False KubeletNotReady [container runtime is down, CSINode is not yet initialized]"},
		"gpu-fault":                          {"AcceleratedHardwareReady=False NvidiaXID48Error detected XID-48 on the instance"},
		"kernel-deadlock healthy":            {"KernelDeadlock=False KernelHasNoDeadlock kernel has no deadlock"},
		"disk-full " + tooLarge + " healthy": {},
		"disk-full": {
			"DiskPressure=True KubeletHasDiskPressure kubelet has disk pressure",
			"Warning EvictionThresholdMet Attempting to reclaim ephemeral-storage",
		},
	} {
		m := machine.New("node-1")
		for fault := range strings.FieldsSeq(faults) {
			breakWith(t, m, fault, "")
		}
		check(t, faults, want, symptoms(m))
	}
}

func TestEveryFaultShowsAndClears(t *testing.T) {
	for _, fault := range machine.Faults() {
		m := broken(t, fault.ID, "")
		sick := symptoms(m)
		if len(sick) == 0 {
			t.Errorf("%s has no symptom", fault.ID)
		}
		breakWith(t, m, "healthy", "")
		if after := signals(m); slices.ContainsFunc(sick, func(s string) bool { return slices.Contains(after, s) }) {
			t.Errorf("%s still shows: %q", fault.ID, after)
		}
		mustRun(t, m, "crictl ps -a && crictl pods && systemctl is-active kubelet containerd chronyd")
	}
}

func TestAHungMachineRebootsOnlyByForce(t *testing.T) {
	m := broken(t, "kernel-deadlock", "force-reboot")
	breakWith(t, m, "memory-pressure", "reboot")
	hung := m.Report()

	m.Reboot()
	check(t, "the report after a reboot", hung, m.Report())

	m.ForceReboot()
	if after := m.Report(); after.BootID == hung.BootID || len(after.Faults) > 0 {
		t.Errorf("after a forced reboot: %+v", after)
	}
}

func TestBreakNamesTheValidChoices(t *testing.T) {
	m := machine.New("node-1")
	if err := m.Break("gremlins", ""); err == nil || !strings.Contains(err.Error(), "clock-unsynced, runtime-message-too-large, pleg-unhealthy") {
		t.Errorf("unknown fault: %v", err)
	}
	if err := m.Break("disk-full", "luck"); err == nil || !strings.Contains(err.Error(), "vacuum-logs, reboot, force-reboot, nothing") {
		t.Errorf("unknown cure: %v", err)
	}
	check(t, "faults", nil, m.Report().Faults)
}

// remedies bring about each operation's effect. Reboot has no script.
var remedies = map[string]string{
	"restart-ntpd":     "systemctl restart chronyd.service",
	"restart-kubelet":  "systemctl restart kubelet",
	"restart-runtime":  "systemctl restart containerd",
	"prune-containers": "ls -t /var/log/containers | head -n 1900 | rev | cut -c 5-68 | rev | xargs crictl rm",
	"prune-images":     "crictl rmi --prune",
	"vacuum-logs":      "journalctl --vacuum-size=100M; rm -f /var/log/*.gz",
	"reboot":           "",
}

func TestOnlyTheRightEffectCures(t *testing.T) {
	for _, tc := range []struct{ fault, curedBy, cures string }{
		{"clock-unsynced", "", "restart-ntpd reboot"},
		{"pleg-unhealthy", "", "restart-runtime reboot"},
		{"runtime-down", "", "restart-runtime reboot"},
		{"kubelet-unreachable", "", "restart-kubelet reboot"},
		{"kernel-deadlock", "", "reboot"},
		{"disk-full", "", "prune-containers prune-images vacuum-logs"},
		{"inodes-exhausted", "", "prune-containers prune-images"},
		{"inodes-exhausted", "vacuum-logs", "vacuum-logs"},
		{"disk-full", "reboot", "reboot"},
		{"runtime-down", "prune-images", "prune-images"},
		{"kernel-deadlock", "vacuum-logs", "vacuum-logs"},
		{"hardware-fault", "", ""},
		{tooLarge, "", "prune-containers"},
		{tooLarge, "nothing", ""},
		{tooLarge, "reboot", "reboot"},
		{"clock-unsynced", "nothing", ""},
		{"pleg-unhealthy", "restart-kubelet", "restart-kubelet"},
		{"pleg-unhealthy", "prune-containers", "prune-containers"},
		{"disk-full", "vacuum-logs", "vacuum-logs"},
	} {
		t.Run(tc.fault+"/"+tc.curedBy, func(t *testing.T) {
			for operation, script := range remedies {
				m := broken(t, tc.fault, tc.curedBy)
				if m.Run(t.Context(), script); operation == "reboot" {
					m.Reboot()
				}
				cured := len(m.Report().Faults) == 0
				check(t, "cured by "+operation, strings.Contains(tc.cures, operation), cured)
				if _, status := m.Run(t.Context(), "crictl ps -a -q --last 1"); tc.fault == tooLarge {
					check(t, "the list fits after "+operation, cured, status == 0)
				}
			}
		})
	}
}

func TestAFullDiskTakesNoWritesUntilEnoughIsFreed(t *testing.T) {
	m := broken(t, "disk-full", "")
	mustRun(t, m, "touch /run/f && ! touch /tmp/f && ! echo a | tac && df -h / | grep 100%")
	mustRun(t, m, "crictl rmi registry.example/old:1")
	check(t, "faults after a little", []string{"disk-full"}, m.Report().Faults)
	mustRun(t, m, "crictl rmi --prune && touch /tmp/f")
	check(t, "faults after enough", nil, m.Report().Faults)
	check(t, "crictl's prune kept the sandbox image", false, slices.Contains(m.Images(), "registry.k8s.io/pause:3.9"))
}

func TestLogConditionsFollowTheDetectorAndNotTheMachine(t *testing.T) {
	for _, fault := range []string{"kernel-deadlock", "filesystem-readonly", "gpu-fault", "hardware-fault"} {
		m := broken(t, fault, "restart-kubelet")
		bad := symptoms(m)
		mustRun(t, m, "systemctl restart kubelet")
		check(t, fault+": faults once cured", nil, m.Report().Faults)
		check(t, fault+": once cured", bad, symptoms(m))
		breakWith(t, m, "healthy", "")
		good := symptoms(m)
		if slices.Equal(good, bad) {
			t.Errorf("%s still shows on a healthy machine", fault)
		}
		breakWith(t, m, fault, "nothing")
		check(t, fault+": raised again", bad, symptoms(m))
		m.RestartDetector()
		check(t, fault+": after the detector's restart", good, symptoms(m))
		m.Reboot()
		check(t, fault+": after a reboot that did not cure", bad, symptoms(m))
		check(t, fault+": faults after both", []string{fault}, m.Report().Faults)
		breakWith(t, m, fault, "reboot")
		m.Reboot()
		check(t, fault+": after a reboot that cured", good, symptoms(m))
	}
}

func TestFrozenAndStoppedRuntime(t *testing.T) {
	m := broken(t, "runtime-down", "")
	check(t, "frozen", "active\n124", mustRun(t, m, "systemctl start containerd; systemctl is-active containerd; timeout 1 crictl ps; echo $?"))
	check(t, "faults after a start", []string{"runtime-down"}, m.Report().Faults)

	m = machine.New("node-1")
	mustRun(t, m, "systemctl stop containerd && ! systemctl is-active containerd && ! crictl ps")
	check(t, "stopped", []string{"Ready=False KubeletNotReady container runtime is down"}, symptoms(m))
	mustRun(t, m, "systemctl start containerd && crictl ps")
	check(t, "started", []string{}, symptoms(m))
	check(t, "commands", []string{"systemctl stop containerd", "systemctl start containerd"}, m.Commands())
}

func TestTheClockIsOffUntilCured(t *testing.T) {
	m := broken(t, "clock-unsynced", "")
	isAhead := func() bool {
		seconds, err := strconv.ParseInt(mustRun(t, m, "date +%s"), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return seconds > time.Now().Unix()
	}
	check(t, "ahead", true, isAhead())
	mustRun(t, m, "systemctl restart chronyd; sleep 600")
	check(t, "ahead once cured", false, isAhead())
}

func TestRebootAndPowerOff(t *testing.T) {
	m := machine.New("node-1")
	mustRun(t, m, "touch /run/f /tmp/f /var/lib/f")
	firstBoot := m.Report().BootID

	m.PowerOff()
	<-m.Changed()
	if _, status := m.Run(t.Context(), "true"); status == 0 || m.Online() || m.Report().KubeletUp {
		t.Error("the machine works while it is off")
	}

	m.Reboot()
	<-m.Changed()
	if report := m.Report(); report.BootID == firstBoot || !report.KubeletUp {
		t.Errorf("after a reboot: %+v", report)
	}
	mustRun(t, m, `[ ! -e /run/f ] && [ ! -e /tmp/f ] && [ -e /var/lib/f ] && [ -n "$(crictl ps -q)" ]`)
}

func TestUnknownFlagsAndVerbsAreErrors(t *testing.T) {
	m := machine.New("node-1")
	for _, script := range []string{
		"systemctl restart --gently kubelet", "systemctl bounce kubelet", "systemctl restart none", "systemctl show -p None kubelet",
		"crictl --gently ps", "crictl ps --gently", "crictl ps --state dead", "crictl rm", "crictl prune",
		"ctr containers ls --gently", "ctr images ls", "journalctl --gently", "df --gently", "chronyc makestep",
	} {
		if out, status := m.Run(t.Context(), script); status == 0 || out == "" {
			t.Errorf("%s gave %q, status %d", script, out, status)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	m := machine.New("node-1")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { m.Run(t.Context(), "systemctl restart chronyd; date >/run/f; crictl ps | wc -l") })
		wg.Go(func() { _ = m.Break("clock-unsynced", "") })
		wg.Go(func() { m.Reboot(); m.Report() })
	}
	wg.Wait()
	check(t, "commands", 4, len(m.Commands()))
}
