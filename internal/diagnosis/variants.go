package diagnosis

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// variant is a form of a cause that calls for other words or other healers.
type variant struct {
	cause           Cause
	evidence        *regexp.Regexp
	summary, advice string
	healers, futile list
}

// variants are tried in order, and the first that matches counts.
var variants = []variant{
	{
		cause:    GPUFault,
		evidence: regexp.MustCompile(`(?i)xid[-: ]*(\(PCI:[^)]*\): )?7[49](\D|$)|"7[49]":|ErrorCode:7[49]\b|fallen ?off|RemappingRowsFailed|InfoRomCorrupted|PowerCableErr|NvidiaFabricError`),
		summary:  "A GPU is broken or has lost its link, and a reboot does not mend that.",
		advice:   "Drain the node, and have the cloud repair or replace the machine.",
		futile:   list{reboot},
	},
	{
		cause: GPUFault, evidence: regexp.MustCompile(`Throttling|Thermal|PowerError|PowerWatch`),
		summary: "A GPU is held back by heat or by its power supply.",
		advice:  "If it lasts, drain the node and have the machine's cooling and power checked.",
		futile:  list{reboot},
	},
	{
		cause: GPUFault, evidence: regexp.MustCompile(`UnhealthyNvidia|FabricManagerNotRunning|IMEX`),
		summary: "A service that the node's GPUs need is not working.",
		advice:  "Read the log of the NVIDIA service that the evidence names, and restart it.",
		futile:  list{reboot},
	},
	{
		cause: KubeletUnreachable, evidence: regexp.MustCompile(`NodeStatusNeverUpdated|never posted`),
		summary: "Kubelet has never reported since this node was registered.",
		advice:  "Check kubelet's node name and credentials, and that it can reach the API server.",
	},
	{
		cause: NetworkUnavailable, evidence: regexp.MustCompile(`CalicoIsDown`),
		summary: "Calico has stopped on this node, so its pods have no routes.",
		advice:  "Look at the calico-node pod on this node. The condition clears only when that pod runs again.",
	},
	{
		cause: NetworkUnavailable, evidence: regexp.MustCompile(`InterfaceNot|MissingLoopback`),
		summary: "One of the node's network interfaces is down or missing.",
		advice:  "Check the interface that the evidence names (ip link), and the network plugin's pod.",
	},
	{
		cause: ScheduledMaintenance, evidence: regexp.MustCompile(`RebalanceRecommendation`),
		summary: "The cloud warns that it may soon take this spot instance back.",
	},
	{
		cause: Unknown, evidence: regexp.MustCompile(`^SystemdOffline=`),
		summary: "systemd is not answering, so no service or container can start or stop.",
		advice:  "Drain the node, and reboot it from the cloud's console.",
		healers: list{reboot},
	},
	{
		cause: Unknown, evidence: regexp.MustCompile(`^Ready=|NodeNotReady|/not-ready`),
		summary: "The node is NotReady, and the evidence does not show why.",
	},
}

// hostAlive is a silent kubelet on a machine whose problem detector still reports.
var hostAlive = variant{
	summary: "Kubelet has stopped reporting, but the machine is up: its problem detector still reports.",
	advice:  "Read kubelet's log on the node (journalctl -u kubelet), and check that its certificate has not expired.",
}

func (v variant) apply(f *Finding) {
	f.Summary, f.Advice, f.Futile = cmp.Or(v.summary, f.Summary), cmp.Or(v.advice, f.Advice), append(f.Futile, v.futile...)
	f.Healers = slices.DeleteFunc(append(f.Healers, v.healers...), func(op string) bool { return slices.Contains(v.futile, op) })
}

// vary fits the finding to its own evidence.
func (f *Finding) vary(own []sighting) {
	if f.Cause == MessageTooLarge {
		f.Summary = strings.Replace(f.Summary, usualLimit, replyLimit(own), 1)
	}
	for _, v := range variants {
		if v.cause == f.Cause && slices.ContainsFunc(own, func(s sighting) bool { return v.evidence.MatchString(s.signal + " " + s.message) }) {
			v.apply(f)
			return
		}
	}
}

const usualLimit = "16 MiB"

var limitPattern = regexp.MustCompile(`larger than max \(\d+ vs\. (\d+)\)`)

// replyLimit returns the limit that gRPC's error states.
func replyLimit(sightings []sighting) string {
	for _, s := range sightings {
		if m := limitPattern.FindStringSubmatch(s.message); m != nil {
			if bytes, err := strconv.Atoi(m[1]); err == nil && bytes%(1<<20) == 0 {
				return strconv.Itoa(bytes>>20) + " MiB"
			}
			return m[1] + " bytes"
		}
	}
	return usualLimit
}
