package paste_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/internal/paste"
)

func read(texts ...string) ([]paste.Node, error) {
	sources := make([]paste.Source, len(texts))
	for i, text := range texts {
		sources[i] = paste.Source{Name: "f", Data: []byte(text)}
	}
	return paste.Read(sources)
}

// outline lists what was read: a line for each node, taint, condition and event.
func outline(texts ...string) string {
	nodes, err := read(texts...)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, n := range nodes {
		lines = append(lines, strings.TrimSpace("node "+n.Node.Name+" "+n.Node.Status.NodeInfo.ContainerRuntimeVersion))
		for _, taint := range n.Node.Spec.Taints {
			lines = append(lines, "taint "+taint.Key)
		}
		for _, c := range n.Node.Status.Conditions {
			line := fmt.Sprintf("%s=%s %s: %s", c.Type, c.Status, c.Reason, c.Message)
			if !c.LastHeartbeatTime.IsZero() {
				line += " @" + c.LastHeartbeatTime.Format("15:04")
			}
			lines = append(lines, line)
		}
		for _, e := range n.Events {
			line := fmt.Sprintf("%s %s x%d from %q: %s", e.Type, e.Reason, e.Count, e.Source.Component, e.Message)
			if !e.LastTimestamp.IsZero() {
				line += fmt.Sprintf(" @%v..%v", n.Now.Sub(e.FirstTimestamp.Time), n.Now.Sub(e.LastTimestamp.Time))
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

type example struct{ name, input, want string }

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if diff := cmp.Diff(e.want, outline(e.input)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

const (
	times   = "Mon, 02 Mar 2026 11:00:00 +0100   Mon, 02 Mar 2026 10:30:00 +0100"
	downRow = "Ready   False   " + times + "   KubeletNotReady   container runtime is down"
	down    = "Ready=False KubeletNotReady: container runtime is down"
	upRow   = "Ready   True   " + times + "   KubeletReady   fine"
	up      = "Ready=True KubeletReady: fine @10:00"
)

var conditionExamples = []example{
	{"lone row", downRow, "node\n" + down + " @10:00"},
	{"no times", "Ready False KubeletNotReady container runtime is down", "node\n" + down},
	{"shortened times", "Ready False Mon, 02 Mar ... ... KubeletNotReady container runtime is down", "node\n" + down},
	{"no type", "False " + times + " KubeletNotReady container runtime is down", "node\n=False KubeletNotReady: container runtime is down @10:00"},
	{"reason and message", "KubeletNotReady    container runtime is down", "node\n= KubeletNotReady: container runtime is down"},
	{"unknown type", "FanStopped True " + times + " FanIsStill fan 2", "node\nFanStopped=True FanIsStill: fan 2 @10:00"},
	{"JSON as the reason", "GpuBad True " + times + "\n" + `{"48":true} gpu-0`, "node\n" + `GpuBad=True {"48":true}: gpu-0 @10:00`},
	{"broken in a word", strings.Replace(downRow, "KubeletNot", "KubeletNot\n", 1), "node\n" + down + " @10:00"},
	{"broken before the reason", strings.Replace(downRow, "Kubelet", "\nKubelet", 1), "node\n" + down + " @10:00"},
	{"Markdown table", "| Type | Status | Reason | Message |\n|---|---|---|---|\n| **Ready** | False | `KubeletNotReady` | container runtime is down |", "node\n" + down},
	{"a console's cells", "Ready\nFalse\n4 mins ago\nKubeletNotReady\ncontainer runtime is down\nDiskPressure\nFalse", "node\n" + down + "\nDiskPressure=False : "},
	{"in quotes", `"` + downRow + `"`, "node\n" + down + " @10:00"},
	{"grep -n", "dump.txt:31:  " + downRow, "node\n" + down + " @10:00"},
	{"cat -n", "$ cat -n n.yaml\n     9\t- status: \"False\"\n    10\t  reason: FanIsStill\n    11\t  type: KernelDeadlock", "node\nKernelDeadlock=False FanIsStill: "},
	{"grep -n with context", "7-  - reason: DockerHung\n8:    status: \"False\"\n9-    type: KernelDeadlock\n--\n30:" + downRow, "node\nKernelDeadlock=False DockerHung: \n" + down + " @10:00"},
	{"flow-style YAML", "kind: Node\nmetadata: {name: a}\nstatus:\n  conditions: [{type: Ready, status: \"True\"}, {type: NTPProblem, status: \"True\"}]", "node a\nReady=True : \nNTPProblem=True : "},
	{"flow-style YAML, folded", "status: {conditions: [{type: Ready,\n    status: 'False', reason: KubeletNotReady,\n    message: container runtime is down}]}\nmetadata:\n  name: a", "node a\n" + down},
	{"line ends lost", "Conditions: Type Status DiskPressure False " + times + " KubeletHasNoDiskPressure ok " + downRow,
		"node\nDiskPressure=False KubeletHasNoDiskPressure: ok @10:00\n" + down + " @10:00"},
	{"line ends and times lost", "Conditions: Type Status Reason Message DiskPressure False KubeletHasNoDiskPressure ok Ready False KubeletNotReady container runtime is down",
		"node\nDiskPressure=False KubeletHasNoDiskPressure: ok\n" + down},
	{"only types and statuses on a line", "PIDPressure False DiskPressure True Ready True", "node\nPIDPressure=False : \nDiskPressure=True : \nReady=True : "},
	{"name from the command", "me@box:~$ kubectl --context x describe no w-1 | grep Ready\n" + downRow, "node w-1\n" + down + " @10:00"},
	{"grep over two nodes", upRow + "\n" + downRow, "node\n" + up + "\nnode\n" + down + " @10:00"},
	{"jsonpath pairs", "DiskPressure=True;Ready=True;", "node\nDiskPressure=True : \nReady=True : "},
	{"custom columns", "NAME   READY   DISKPRESSURE\nw-1   True   True", "node w-1\nReady=True : \nDISKPRESSURE=True : "},
	{"get nodes", "NAME STATUS ROLES AGE VERSION\nalpha Ready <none> 4d v1.33.0\nbeta NotReady,SchedulingDisabled worker 4d v1.33.0",
		"node alpha\nReady=True : \nnode beta\nReady=False : "},
	{"a fragment is the sick node's", "w-1 Ready <none> 4d v1.33.0\nw-2 NotReady <none> 4d v1.33.0\n\n" + downRow, "node w-1\nReady=True : \nnode w-2\n" + down + " @10:00"},
	{"a listing that a message explains", "w-1 NotReady <none> 4d v1.33.0\nKubelet stopped posting node status.", "node w-1\n" + `  x0 from "": Kubelet stopped posting node status.`},
	{"broken beside the reason", strings.Replace(downRow, "container", "c\nontainer", 1), "node\n" + down + " @10:00"},
	{"broken time", "NTPProblem True Mon, 0 2 Mar 2026 11:00:00 +0100 NTPIsDown off", "node\nNTPProblem=True NTPIsDown: off"},
	{"on the heading's line", "Conditions: DiskPressure=True", "node\nDiskPressure=True : "},
	{"lone taint", "node.kubernetes.io/disk-pressure:NoSchedule", "node\ntaint node.kubernetes.io/disk-pressure"},
	{"broken in a signal", strings.Replace(downRow, "runtime", "runt\nime", 1), "node\n" + down + " @10:00"},
	{"cut before the conditions", "Name: w-1\nTaints: a/b=c:NoExecute\n        node.kubernetes.io/unreachable:NoSchedule", "node w-1\ntaint a/b\ntaint node.kubernetes.io/unreachable"},
	{"a pod, then a node's row", "Name: web\nNamespace: shop\nConditions:\n  Ready False\n  PodScheduled True\n\n" + upRow, "node\n" + up},
	{"prose does not outrank status", "Last week it said PLEG is not healthy.\n\n" + upRow, "node\n" + up},
}

func TestConditions(t *testing.T) { check(t, conditionExamples) }

const gcFailed = `Warning ContainerGCFailed x7 from "kubelet": no reply @1h0m0s..2m0s`

var eventExamples = []example{
	{"a collector's error, retold", "Warning ImageGCFailed node/a failed to garbage collect images: rpc error: code = Unavailable", "node a\n" + `Warning ImageGCFailed x0 from "": rpc error: code = Unavailable`},
	{"describe", "Warning  ContainerGCFailed  2m (x7 over 60m)  kubelet  no reply", "node\n" + gcFailed},
	{"describe with a host", "Warning  ContainerGCFailed  2m (x7 over 1h)  kubelet, w-1  no reply", "node w-1\n" + gcFailed},
	{"describe 1.5", "1h\t2m\t7\t{kubelet w-1}\t\tWarning\tContainerGCFailed\tno reply", "node w-1\n" + gcFailed},
	{"describe 1.7", "1h  2m  7  kubelet, w-1    Warning  ContainerGCFailed  no reply", "node w-1\n" + gcFailed},
	{"describe 1.1", "1h  2m  7  {kubelet w-1}   NodeNotReady  gone", "node w-1\n" + ` NodeNotReady x7 from "kubelet": gone @1h0m0s..2m0s`},
	{"get events 1.9", "2m  1h  7  w-1.15a0c0ffee15a0c0  Node   Warning  ContainerGCFailed  kubelet, w-1  no reply", "node w-1\n" + gcFailed},
	{"get events 1.12", "2m  Warning  Rebooted  Node  it was\n3m Warning Oops Pod no", "node\n" + `Warning Rebooted x0 from "": it was @2m0s..2m0s`},
	{"get events -A -o wide", "default  2m  Warning  ContainerGCFailed  node/w-1   kubelet, w-1  no reply  1h  7  w-1.15a0c0ffee15a0c0", "node w-1\n" + gcFailed},
	{"kubectl events", "2m (x7 over 1h)  Warning  ContainerGCFailed  Node/w-1  no reply\n1m Warning BackOff Pod/web again",
		"node w-1\n" + `Warning ContainerGCFailed x7 from "": no reply @1h0m0s..2m0s`},
	{"no type", "ContainerGCFailed  2m (x7 over 1h)  kubelet  no reply", "node\n" + strings.TrimPrefix(gcFailed, "Warning")},
	{"no age", "Warning ContainerGCFailed <unknown> kubelet no reply", "node\n" + `Warning ContainerGCFailed x0 from "kubelet": no reply`},
	{"typed by hand", "Warning, ContainerGCFailed, no reply", "node\n" + `Warning ContainerGCFailed x0 from "": no reply`},
	{"two on a line", strings.Repeat("Warning ContainerGCFailed 2m (x7 over 1h) kubelet no reply ", 2), "node\n" + gcFailed + "\n" + gcFailed},
	{"wrapped", "Warning ContainerGCFailed 2m (x7\nover 1h) kubelet no\nreply\n$ exit", "node\n" + gcFailed},
	{"a pod's among them", "Warning BackOff 1m kubelet again\nWarning ContainerGCFailed 2m (x7 over 1h) kubelet no reply", "node\n" + gcFailed},
	{"a pod's alone, that shows the node's fault", "1m Warning FailedSync pod/web PLEG is not healthy", "node\n" + `  x0 from "": PLEG is not healthy`},
	{"log line", "Mar 02 10:00:00 w-1 kubelet[7]: skipping: PLEG is not healthy: pleg was last seen active 9m ago",
		"node\n" + `  x0 from "": Mar 02 10:00:00 w-1 kubelet[7]: skipping: PLEG is not healthy: pleg was last seen active 9m ago`},
}

func TestEvents(t *testing.T) { check(t, eventExamples) }

var fieldExamples = []example{
	{"YAML with bad indentation", "- message: 'container runtime\n      is down'\n    reason: KubeletNotReady\n  status: \"False\" # sic\n type: Ready", "node\n" + down},
	{"in a comment", "# - reason: FilesystemIsReadOnly\n#\n#   status: 'False'\n#   type: ReadonlyFilesystem", "node\nReadonlyFilesystem=False FilesystemIsReadOnly: "},
	{"in a diff", "+status: 'True'\n+type: Ready", "node\nReady=True : "},
	{"in a CI log", "2026-03-02T10:00:00.1234567Z status: 'True'\n2026-03-02T10:00:00.1234568Z type: Ready", "node\nReady=True : "},
	{"escaped line ends", `Name:\tw-1\nTaints: node.kubernetes.io/unreachable:NoSchedule\n`, "node w-1\ntaint node.kubernetes.io/unreachable"},
	{"grep of YAML", "status: true\ntype: DiskPressure\nstatus: \"True\"\ntype: Ready", "node\nDiskPressure=True : \nReady=True : "},
	{"stray punctuation", "kind: Node.\nmetadata:\n  name: w-1\nstatus:\n  conditions:\n  - status: True.\n    type: ' Ready '", "node w-1\nReady=True : "},
	{"fields on one line", "Type: Ready, Status: False, Reason: KubeletNotReady, Message: container runtime is down", "node\n" + down},
	{"block scalar", "message: >-\n  container runtime\n  is down\nreason: KubeletNotReady\nstatus: 'False'\ntype: Ready", "node\n" + down},
	{"cut JSON", `{"type": "Ready", "status": "False", "reason": "KubeletNotReady", "message": "container runtime is down`, "node\n" + down},
	{"JSON with no start", "\"reason\": \"KubeletNotReady\",\n\"message\": \"container runtime is down\",\n\"status\": \"False\",\n\"type\": \"Ready\"\n}\n]", "node\n" + down},
	{"escaped JSON", `{\"type\":\"Ready\",\"status\":\"False\",\"reason\":\"KubeletNotReady\",\"message\":\"container runtime is down\"}`, "node\n" + down},
	{"output inside JSON", `{"rc": 0, "stdout": "Name: w-1\nConditions:\n  ` + downRow + `\n"}`, "node w-1\n" + down + " @10:00"},
	{"Python", `{'message': 'container runtime is down', 'reason': 'KubeletNotReady', 'status': 'False', 'type': 'Ready'}`, "node\n" + down},
	{"old jsonpath", "[map[message:container runtime is down reason:KubeletNotReady status:False type:Ready]]", "node\n" + down},
	{"Go struct in a log", "I0302 10:00:00.1 7 setters.go:1] Node became not ready: {Type:Ready Status:False LastHeartbeatTime:2026-03-02 10:00:00.5 +0000 UTC m=+9.1 " +
		"Reason:KubeletNotReady Message:container runtime is down}", "node\n" + down + " @10:00"},
	{"JSON in a log", `I0302 10:00:00.1 7 setters.go:1] "Node became not ready" node="w-1" condition={"type":"Ready","status":"False","reason":"KubeletNotReady","message":"container runtime is down"}`,
		"node w-1\n" + down},
	{"event in a log", `I0302 10:00:00.1 7 event.go:1] Event(v1.ObjectReference{Kind:"Node", Namespace:"", Name:"w-1", UID:"u"}): type: 'Warning' reason: 'Rebooted' it was`,
		"node w-1\n" + `Warning Rebooted x0 from "": it was`},
	{"describe event", "Name: w-1.1\nNamespace: default\nInvolved Object:\n  Kind: Node\n  Name: w-1\nKind: Event\nMessage: it was\nReason: Rebooted\nType: Warning",
		"node w-1\n" + `Warning Rebooted x0 from "": it was`},
	{"events.k8s.io", "eventTime: 2026-03-02T09:00:00.000000Z\nkind: Event\nnote: no reply\nreason: ContainerGCFailed\nregarding:\n  kind: Node\n  name: w-1\n" +
		"reportingController: kubelet\nseries:\n  count: 7\n  lastObservedTime: 2026-03-02T09:58:00.000000Z\ntype: Warning\n---\n" + upRow, "node w-1\n" + up + "\n" + gcFailed},
	{"keys in reverse", `{"items":[{"status":{"conditions":[{"type":"Ready","status":"True"}]},"metadata":{"name":"a"},"kind":"Node"},` +
		`{"status":{"conditions":[{"type":"Ready","status":"False"}]},"metadata":{"name":"b"},"kind":"Node"}]}`, "node a\nReady=True : \nnode b\nReady=False : "},
}

func TestFields(t *testing.T) { check(t, fieldExamples) }

func TestFilesMergeByNode(t *testing.T) {
	event := "2m (x7 over 1h) Warning ContainerGCFailed node/w-1 kubelet no reply\n"
	before := "Name: w-1\nTaints: node.kubernetes.io/not-ready:NoSchedule\n" + strings.ReplaceAll(downRow, "02 Mar", "01 Mar")
	got := outline("Name: w-1\nTaints: <none>\n"+upRow, before, "w-2 Ready <none> 1d v1.33.0", event, event)
	want := "node w-1\n" + up + "\n" + `Warning ContainerGCFailed x7 from "": kubelet no reply @1h0m0s..2m0s` + "\nnode w-2\nReady=True : "
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

var refusalExamples = []example{
	{"empty", " \n", "empty"},
	{"prose", "Is the node Ready or not?\nThe pod had Ready=True.\nWarning Signs were there.", "text with no node condition"},
	{"binary", "\x7fELF\x02\x01\x00\x00\x00\x00\x00\x00\n" + downRow, "binary"},
	{"described pod", "Name: web\nNamespace: shop\nNode: w-1/10.0.0.1\nConditions:\n  Ready True\n  PodScheduled True\nEvents:\n  Normal Pulled 1m kubelet done", "a pod"},
	{"a pod's conditions", "Ready False\nContainersReady False", "a pod"},
	{"a pod's conditions on a line", "Conditions: Type Status Initialized True Ready False ContainersReady False", "a pod"},
	{"a status in prose", "It says Ready True and still fails", "text with no node condition"},
	{"pod YAML", "kind: Pod\nspec:\n  tolerations:\n  - effect: NoExecute\n    key: node.kubernetes.io/not-ready\nstatus:\n  conditions:\n  - status: \"True\"\n    type: Ready", "a pod"},
	{"list of pods", "NAME READY STATUS RESTARTS AGE\nweb 1/1 Running 0 1d", "a list of pods"},
	{"another kind", `{"kind":"Certificate","status":{"conditions":[{"type":"Ready","status":"True"}]}}`, "(Certificate)"},
	{"a pod's events", "1m Warning BackOff pod/web again", "events of other objects"},
	{"kubectl's error", `Error from server (NotFound): nodes "x" not found`, "an error message"},
	{"a quiet log", "I0302 10:00:00.1 7 main.go:1] started", "a log"},
}

func TestRefusals(t *testing.T) {
	for _, e := range refusalExamples {
		t.Run(e.name, func(t *testing.T) {
			if got := outline(e.input); !strings.Contains(got, e.want) || !strings.Contains(got, "Run: kubectl describe node") {
				t.Errorf("got %q, want a refusal with %q and the right command", got, e.want)
			}
		})
	}
}

func TestLimitIsOnAllSourcesTogether(t *testing.T) {
	part := paste.Source{Data: make([]byte, 1<<20)}
	sources := make([]paste.Source, paste.MaxBytes>>20+1)
	for i := range sources {
		sources[i] = part
	}
	if _, err := paste.Read(sources); !errors.Is(err, paste.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}
