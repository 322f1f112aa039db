package paste_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

const (
	stalled  = "PLEG is not healthy: pleg was last seen active 12m3.5s ago; threshold is 3m0s"
	tooLarge = "rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max (17000000 vs. 16777216)"
)

// described, asJSON and asYAML print the same sick nodes.
func described(nodes int) string {
	var text strings.Builder
	for i := range nodes {
		fmt.Fprintf(&text, `Name:               w-%d
Roles:              <none>
Labels:             name=other
Annotations:        note: DiskPressure was seen once
Taints:             node.kubernetes.io/not-ready:NoSchedule
Conditions:
  Type           Status  LastHeartbeatTime                 LastTransitionTime                Reason                     Message
  ----           ------  -----------------                 ------------------                ------                     -------
  DiskPressure   False   %[2]s   KubeletHasNoDiskPressure   kubelet has no disk pressure
  Ready          False   %[2]s   KubeletNotReady            %[3]s
Addresses:
  InternalIP:  192.0.2.1
System Info:
  Container Runtime Version:  containerd://2.1.0
Events:
  Type     Reason             Age                From     Message
  ----     ------             ----               ----     -------
  Warning  ContainerGCFailed  2m (x7 over 60m)   kubelet  %[4]s

`, i, times, stalled, tooLarge)
	}
	return text.String()
}

func objects(nodes int) corev1.List {
	ago := func(minutes int) metav1.Time {
		return metav1.NewTime(time.Date(2026, time.March, 2, 10, -minutes, 0, 0, time.UTC))
	}
	list := corev1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for i := range nodes {
		name := fmt.Sprintf("w-%d", i)
		node := &corev1.Node{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Labels: map[string]string{"name": "other"},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "x/v1", Kind: "NodeClaim", Name: "claim", UID: "u"}},
			},
			Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}},
			Status: corev1.NodeStatus{
				Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.1"}},
				NodeInfo:  corev1.NodeSystemInfo{ContainerRuntimeVersion: "containerd://2.1.0"},
				Conditions: []corev1.NodeCondition{
					{Type: "DiskPressure", Status: "False", LastHeartbeatTime: ago(0), LastTransitionTime: ago(30), Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
					{Type: "Ready", Status: "False", LastHeartbeatTime: ago(0), LastTransitionTime: ago(30), Reason: "KubeletNotReady", Message: stalled},
				},
			},
		}
		event := &corev1.Event{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Event"}, ObjectMeta: metav1.ObjectMeta{Name: name + ".1", Namespace: "default"},
			InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: name}, Source: corev1.EventSource{Component: "kubelet"},
			Type: "Warning", Reason: "ContainerGCFailed", Message: tooLarge, Count: 7, FirstTimestamp: ago(60), LastTimestamp: ago(2),
		}
		ofPod := event.DeepCopy()
		ofPod.InvolvedObject.Kind = "Pod"
		list.Items = append(list.Items, runtime.RawExtension{Object: node}, runtime.RawExtension{Object: event}, runtime.RawExtension{Object: ofPod})
	}
	return list
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var formats = []struct {
	name  string
	print func(nodes int) string
}{
	{"describe", described},
	{"yaml", func(nodes int) string { return string(must(yaml.Marshal(objects(nodes)))) }},
	{"json", func(nodes int) string { return string(must(json.MarshalIndent(objects(nodes), "", "    "))) }},
	{"minified", func(nodes int) string { return string(must(json.Marshal(objects(nodes)))) }},
}

func TestFormatsReadAlike(t *testing.T) {
	one := "containerd://2.1.0\ntaint node.kubernetes.io/not-ready\nDiskPressure=False KubeletHasNoDiskPressure: kubelet has no disk pressure @10:00\n" +
		"Ready=False KubeletNotReady: " + stalled + " @10:00\nWarning ContainerGCFailed x7 from \"kubelet\": " + tooLarge + " @1h0m0s..2m0s"
	for _, format := range formats {
		if diff := cmp.Diff("node w-0 "+one+"\nnode w-1 "+one, outline(format.print(2))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format.name, diff)
		}
	}
}

type damage struct {
	name  string
	apply func(text string, random *rand.Rand) string
}

func replacing(name, pattern, with string) damage {
	compiled := regexp.MustCompile(pattern)
	return damage{name, func(text string, _ *rand.Rand) string { return compiled.ReplaceAllString(text, with) }}
}

func wrapping(name, pattern string) damage {
	return damage{name, func(text string, random *rand.Rand) string {
		width := 60 + random.IntN(60)
		line := regexp.MustCompile(fmt.Sprintf(pattern, width))
		var wrapped []string
		for rest := range strings.SplitSeq(text, "\n") {
			for len(rest) > width && line.MatchString(rest) {
				groups := line.FindStringSubmatch(rest)
				wrapped, rest = append(wrapped, groups[1]), rest[len(groups[0]):]
			}
			wrapped = append(wrapped, rest)
		}
		return strings.Join(wrapped, "\n")
	}}
}

// stages are in the order in which they befall a paste. At most one damage of each is done.
var stages = [][]damage{
	{replacing("tabs", `(\S)  +`, "$1\t"), replacing("collapsed", ` +`, " "), replacing("unindented", `(?m)^ +`, ""), replacing("indented", `(?m)^`, "    ")},
	{wrapping("terminal wrap", `^(.{%d})`), wrapping("word wrap", `^(.{20,%d}) +`), replacing("trailing spaces", `(?m)$`, " ")},
	{replacing("colour", `False|Warning`, "\x1b[1;31m$0\x1b[0m"), replacing("no-break spaces", ` `, "\u00a0"), replacing("curly quotes", `"([\w ]*)"`, "“$1”")},
	{replacing("prompt", `^`, "[me@box ~]$$ kubectl get it\n"), replacing("fence", `(?s).+`, "Look:\n```text\n$0\n```\nAny idea?")},
	{replacing("quoted", `(?m)^`, "> "), replacing("quoted twice", `(?m)^`, ">> ")},
	{replacing("CRLF", `\n`, "\r\n"), replacing("CR", `\n`, "\r")},
	{
		replacing("byte-order mark", `^`, "\ufeff"),
		{"GBK title", func(text string, _ *rand.Rand) string { return "\xbd\xda\xb5\xe3\n" + text }},
		{"UTF-16", func(text string, _ *rand.Rand) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		}},
	},
}

// answer is what a user is told, but for the evidence, where a mended line may have gained a space.
func answer(text string) string {
	nodes, err := read(text)
	if err != nil {
		return err.Error()
	}
	var told []string
	for _, n := range nodes {
		told = append(told, n.Node.Name)
		for _, f := range diagnosis.Diagnose(n.Node, n.Events, n.Now) {
			told = append(told, fmt.Sprint(f.Cause, f.Also, f.Healers))
		}
	}
	return strings.Join(told, " ")
}

func TestDamageLeavesTheAnswer(t *testing.T) {
	for _, format := range formats {
		clean := format.print(2)
		want := answer(clean)
		for seed := range uint64(150) {
			random := rand.New(rand.NewPCG(seed, 0))
			text, done := clean, []string{}
			for _, stage := range stages {
				if i := random.IntN(len(stage) + 1); i < len(stage) {
					text, done = stage[i].apply(text, random), append(done, stage[i].name)
				}
			}
			if got := answer(text); got != want {
				t.Errorf("%s, seed %d, %q:\n got %s\nwant %s\n%s", format.name, seed, done, got, want, outline(text))
				break
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range slices.Concat(conditionExamples, eventExamples, fieldExamples, refusalExamples) {
		f.Add(e.input)
	}
	for _, format := range formats {
		f.Add(format.print(1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		nodes, err := read(text)
		if (err == nil) == (len(nodes) == 0) {
			t.Fatalf("%d nodes and error %v", len(nodes), err)
		}
		for _, n := range nodes {
			if n.Now.IsZero() {
				t.Errorf("node %q has no time", n.Node.Name)
			}
			diagnosis.Diagnose(n.Node, n.Events, n.Now)
		}
	})
}

// BenchmarkRead shows that ten times the nodes take ten times the time and memory.
func BenchmarkRead(b *testing.B) {
	for _, format := range formats {
		for _, nodes := range []int{500, 5000} {
			b.Run(fmt.Sprintf("%s/%d", format.name, nodes), func(b *testing.B) {
				text := format.print(nodes)
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if got := len(must(read(text))); got != nodes {
						b.Fatalf("read %d nodes", got)
					}
				}
			})
		}
	}
}
