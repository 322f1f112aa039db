package scripts_test

import (
	"testing"

	"github.com/noderepair/noderepair/test/internal/machine"
)

// everyRuntime is installed beside the one that kubelet uses.
var everyRuntime = []string{"containerd", "crio", "docker"}

const forgetEndpoint = "rm /var/lib/kubelet/config.yaml; "

func TestRestartsCureAndMayBeRepeated(t *testing.T) {
	for name, tc := range map[string]struct {
		script, fault, unit string
		config              machine.Config
	}{
		"chronyd":           {script: "restart-ntpd", fault: "clock-unsynced", unit: "chronyd", config: machine.Config{DisabledUnits: []string{"ntpd"}}},
		"enabled ntpd":      {script: "restart-ntpd", fault: "clock-unsynced", unit: "ntpd", config: machine.Config{TimeDaemon: "ntpd", DisabledUnits: []string{"chronyd"}}},
		"only installed":    {script: "restart-ntpd", fault: "clock-unsynced", unit: "ntpd", config: machine.Config{TimeDaemon: "ntpd", DisabledUnits: []string{"ntpd", "systemd-timesyncd"}}},
		"chrony":            {script: "restart-ntpd", fault: "clock-unsynced", unit: "chrony", config: machine.Config{TimeDaemon: "chrony"}},
		"ntpd":              {script: "restart-ntpd", fault: "clock-unsynced", unit: "ntpd", config: machine.Config{TimeDaemon: "ntpd", DisabledUnits: []string{"systemd-timesyncd"}}},
		"timesyncd":         {script: "restart-ntpd", fault: "clock-unsynced", unit: "systemd-timesyncd", config: machine.Config{TimeDaemon: "systemd-timesyncd"}},
		"stopped kubelet":   {script: "restart-kubelet", fault: "kubelet-unreachable", unit: "kubelet"},
		"unhealthy kubelet": {script: "restart-kubelet", fault: "kubelet-unhealthy", unit: "kubelet"},
		"frozen containerd": {script: "restart-runtime", fault: "runtime-down", unit: "containerd"},
		"containerd":        {script: "restart-runtime", fault: "pleg-unhealthy", unit: "containerd", config: machine.Config{OtherUnits: everyRuntime}},
		"CRI-O":             {script: "restart-runtime", fault: "pleg-unhealthy", unit: "crio", config: machine.Config{Runtime: "crio", OtherUnits: everyRuntime}},
		"Docker":            {script: "restart-runtime", fault: "pleg-unhealthy", unit: "docker", config: machine.Config{Runtime: "docker", OtherUnits: everyRuntime}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, tc.config, tc.fault)
			for range 2 {
				n.run(tc.script, 0, "Restarted "+tc.unit+".service.")
				check(t, "faults", nil, n.Report().Faults)
			}
			restart := "systemctl restart " + tc.unit + ".service"
			check(t, "commands", []string{restart, restart}, n.Commands())
		})
	}
}

func TestRestartNTPDPrefersTheActiveDaemonToAnEnabledOne(t *testing.T) {
	n := newNode(t, machine.Config{TimeDaemon: "ntpd", DisabledUnits: []string{"ntpd"}, OtherUnits: []string{"chronyd"}})
	n.sh("systemctl stop chronyd; systemctl start ntpd")
	n.run("restart-ntpd", 0, "Restarted ntpd.service.")
}

func TestRestartRuntimeFollowsALinkInDockershimsPlace(t *testing.T) {
	const nameTheLink = "echo 'containerRuntimeEndpoint: unix:///var/run/dockershim.sock' >/var/lib/kubelet/config.yaml"
	onEachRuntime(t, func(t *testing.T, config machine.Config) {
		t.Helper()
		config.DockershimLink, config.OtherUnits = true, everyRuntime
		for _, setUp := range []string{forgetEndpoint, nameTheLink} {
			n := newNode(t, config)
			n.sh(setUp)
			n.run("restart-runtime", 0, "Restarted "+config.Runtime+".service.")
		}
	})
}

func TestRestartRuntimeFindsWhatKubeletUses(t *testing.T) {
	const setFlags = `flags() { printf '%s\000' kubelet "$@" >/proc/$(systemctl show -p MainPID kubelet | cut -d = -f 2)/cmdline; }; `
	for name, tc := range map[string]struct{ setUp, unit string }{
		"a flag outranks the file": {"flags --container-runtime-endpoint unix:///run/crio/crio.sock", "crio"},
		"a file elsewhere":         {`flags --config=/etc/k.json; echo '{"containerRuntimeEndpoint": "unix:///run/crio/crio.sock"}' >/etc/k.json`, "crio"},
		"a setting in a comment":   {"echo '# containerRuntimeEndpoint: unix:///run/crio/crio.sock' >/var/lib/kubelet/config.yaml", "containerd"},
		"no setting":               {forgetEndpoint, "containerd"},
		"dockershim by flag":       {"flags --container-runtime=docker", "docker"},
		"dockershim by default":    {forgetEndpoint + "mkdir /var/run; touch /var/run/dockershim.sock", "docker"},
		"kubelet is down": {
			`systemctl stop kubelet; echo 'KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/crio/crio.sock"' >/var/lib/kubelet/kubeadm-flags.env`,
			"crio",
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, machine.Config{OtherUnits: everyRuntime})
			n.sh(setFlags + tc.setUp)
			n.run("restart-runtime", 0, "Restarted "+tc.unit+".service.")
		})
	}
}

func TestRestartRuntimeLeavesAnUnknownRuntimeAlone(t *testing.T) {
	n := newNode(t, machine.Config{})
	n.sh("echo 'containerRuntimeEndpoint: unix:///run/isulad.sock' >/var/lib/kubelet/config.yaml")
	n.run("restart-runtime", 1, "Restarted nothing: kubelet's runtime (containerRuntimeEndpoint: unix:///run/isulad.sock) is not")
	check(t, "commands", nil, n.Commands())
}

func TestRestartsFailLoudly(t *testing.T) {
	for script, unit := range map[string]string{"restart-ntpd": "chronyd", "restart-kubelet": "kubelet", "restart-runtime": "containerd"} {
		t.Run(script, func(t *testing.T) {
			n := newNode(t, machine.Config{Missing: []string{unit}, OtherUnits: []string{"docker"}})
			n.run(script, 1, "Restarted nothing: ")
			check(t, "commands", nil, n.Commands())

			newNode(t, machine.Config{BrokenUnit: unit}).run(script, 1, "Could not restart "+unit+".service.")
		})
	}
}
