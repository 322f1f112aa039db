package diagnosis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/paste"
)

var quotedFaults = []string{
	"[restart-runtime, job u-1] w-1 is NotReady: PLEG is not healthy: pleg was last seen active 4m ago; threshold is 3m0s",
	"[reboot, by ann U1] Node condition KernelDeadlock is now: True, reason: DockerHung, and ReadonlyFilesystem=True",
	"[prune-containers] ContainerGCFailed: rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max",
}

func TestOwnEventIsNoSymptom(t *testing.T) {
	now := time.Now()
	for _, text := range quotedFaults {
		for name, e := range map[string]corev1.Event{
			"someone else's": {Reason: "Noted"},
			"reason":         {Reason: "RepairBotAsk"},
			"source":         {Reason: "Noted", Source: corev1.EventSource{Component: "noderepair"}},
			"controller":     {Reason: "Noted", ReportingController: "noderepair"},
		} {
			e.Message, e.LastTimestamp = text, metav1.NewTime(now)
			found := diagnosis.Diagnose(&corev1.Node{}, []corev1.Event{e}, now)
			if (len(found) > 0) != (name == "someone else's") {
				t.Errorf("%s: %q gave %v", name, text, found)
			}
		}
	}
}

// layouts print an event from its reason, its source and its message.
var layouts = map[string]string{
	"describe":   "Events:\n  Type    Reason  Age  From  Message\n  ----    ------  ---  ----  -------\n  Normal  %s  2m  %s  %s\n",
	"get events": "LAST SEEN   TYPE     REASON   OBJECT     MESSAGE\n2m          Normal   %s   node/w-1   %[3]s\n",
	"wide":       "2m   Normal   %s   node/w-1      %s   %s   2m   1   noderepair.1887b5c1e0a3f000.abcdefghij\n",
	"yaml":       "kind: Event\ninvolvedObject:\n  kind: Node\n  name: w-1\nmessage: '%[3]s'\nreason: %[1]s\nsource:\n  component: %[2]s\ntype: Normal\n",
	"json":       `{"kind":"Event","involvedObject":{"kind":"Node","name":"w-1"},"reason":%q,"source":{"component":%q},"message":%q,"type":"Normal"}`,
}

func causesIn(text string) (causes []diagnosis.Cause) {
	nodes, _ := paste.Read([]paste.Source{{Data: []byte(text)}})
	for _, n := range nodes {
		for _, f := range diagnosis.Explain(n.Node, n.Events, n.Now) {
			causes = append(causes, f.Cause)
		}
	}
	return causes
}

func TestOwnEventInAPasteIsNoSymptom(t *testing.T) {
	for name, layout := range layouts {
		for _, text := range quotedFaults {
			if causes := causesIn(fmt.Sprintf(layout, "RepairBotAsk", "noderepair", text)); causes != nil {
				t.Errorf("%s: %q gave %v", name, text, causes)
			}
		}
		if causesIn(fmt.Sprintf(layout, "ContainerGCFailed", "kubelet", quotedFaults[2])) == nil {
			t.Errorf("%s: kubelet's event gave nothing, so the layout is not read", name)
		}
	}
}

func TestOwnEventStaysOursWhenItsRowIsWrapped(t *testing.T) {
	for _, text := range quotedFaults {
		row := "  Normal  RepairBotAsk  2m  noderepair  " + text
		for at := strings.Index(row, "["); at < len(row); at++ {
			if broken := "Events:\n" + row[:at] + "\n" + row[at:] + "\n"; causesIn(broken) != nil {
				t.Errorf("%q gave %v", broken, causesIn(broken))
			}
		}
	}
}

func TestOwnEventHidesNoOther(t *testing.T) {
	const ours, theirs = "Normal  RepairBotVote  1m  noderepair  [approve]\n", "Warning  ContainerGCFailed  2m  kubelet  message larger than max\n"
	for _, text := range []string{ours + theirs, theirs + ours} {
		if causesIn(text) == nil {
			t.Errorf("%q gave nothing", text)
		}
	}
}
