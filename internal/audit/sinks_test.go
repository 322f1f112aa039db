package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/paste"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func repeated(n int) []Record { return slices.Repeat([]Record{{Kind: Vote, Node: "w-1"}}, n) }

type creator func(context.Context, *corev1.Event) error

func (c creator) Create(ctx context.Context, e *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	return e, c(ctx, e)
}

// stopWith queues the records for a bot that is already stopping, and returns its log.
func stopWith(t *testing.T, out io.Writer, events creator, records ...Record) string {
	var log bytes.Buffer
	sinks := NewSinks(out, events, slog.New(slog.NewTextHandler(&log, nil)))
	for _, r := range records {
		sinks.Add(r)
	}
	ctx, stop := context.WithCancel(t.Context())
	stop()
	sinks.Run(ctx)
	synctest.Wait()
	return log.String()
}

func TestEveryRecordOfABurstIsCopied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		names := sets.New[string]()
		log := stopWith(t, &out, func(_ context.Context, e *corev1.Event) error {
			names.Insert(e.Name)
			return nil
		}, append(repeated(100), Record{Kind: RuleChange, Text: "two\nlines"})...)
		if lines := strings.Count(out.String(), "\n"); lines != 101 || len(names) != 100 || log != "" {
			t.Errorf("got %d lines, %d events and the log %q; want 101, 100 and none", lines, len(names), log)
		}
	})
}

func TestHungAPIServerHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := stopWith(t, &out, func(ctx context.Context, _ *corev1.Event) error {
			<-ctx.Done()
			return ctx.Err()
		}, repeated(queueLength+10)...)
		if lines := strings.Count(out.String(), "\n"); lines != queueLength {
			t.Errorf("got %d lines, want %d", lines, queueLength)
		}
		for _, want := range []string{`to=events dropped=1 why="the queue is full"`, `why="the bot is stopping"`} {
			if !strings.Contains(log, want) {
				t.Errorf("the log lacks %s:\n%s", want, log)
			}
		}
	})
}

func TestFailedEvent(t *testing.T) {
	events := corev1.Resource("events")
	for name, c := range map[string]struct {
		answers []error
		logged  bool
	}{
		"tried again": {answers: []error{errors.New("refused"), nil}},
		"reply lost":  {answers: []error{io.EOF, apierrors.NewAlreadyExists(events, "e")}},
		"forbidden":   {answers: []error{apierrors.NewForbidden(events, "e", errors.New("no role"))}, logged: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			names, left := sets.New[string](), c.answers
			log := stopWith(t, io.Discard, func(_ context.Context, e *corev1.Event) (err error) {
				names.Insert(e.Name)
				err, left = left[0], left[1:]
				return err
			}, repeated(1)...)
			if len(left) > 0 || len(names) != 1 || (log != "") != c.logged {
				t.Errorf("%s: %d tries were not made, the names are %v, and the log is %q", name, len(left), names, log)
			}
		})
	}
}

func TestEvent(t *testing.T) {
	at := metav1.NewTime(time.Unix(1e9, 0))
	got := eventOf(&Record{
		At: at.Time, Kind: RuleChange, Node: "w-1", NodeUID: "u", UserID: "U1", UserName: "ann",
		Action: "approve", Text: "Two\n lines.", Digest: "d1", Job: "u-1", Execution: "exec-1",
	})
	want := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "default", Name: got.Name},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: "w-1", UID: "w-1"},
		Type:           "Normal", Reason: "RepairBotRuleChange", Message: "[approve, by ann U1, plan d1, job u-1, execution exec-1] Two lines.",
		Source: corev1.EventSource{Component: "noderepair"}, ReportingController: "noderepair",
		FirstTimestamp: at, LastTimestamp: at, Count: 1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLongMessageIsCut(t *testing.T) {
	got := messageOf(&Record{Execution: "exec-1", Text: "\xff" + strings.Repeat("节点", 1000)})
	if len(got) > maxMessage || !utf8.ValidString(got) || !strings.Contains(got, "exec-1") || !strings.HasSuffix(got, "…") {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}

func TestPastedEventShowsNoFault(t *testing.T) {
	const text = "PLEG is not healthy, condition KernelDeadlock is now: True, with ReadonlyFilesystem=True and Ready False KubeletNotReady"
	for _, kind := range []Kind{Ask, Vote, Refusal, Command, RuleChange, Execution, Notice} {
		e := eventOf(&Record{Kind: kind, Node: "w-1", Text: text})
		if strings.Contains(e.Reason, "NodeRepair") {
			t.Errorf("%s could be taken for one of ACK's reasons", e.Reason)
		}
		for _, layout := range []string{"Normal  %s  2m  noderepair  %s\n", "%s  %s\n", "w-1  %s  %s\n"} {
			row := fmt.Sprintf(layout, e.Reason, e.Message)
			nodes, err := paste.Read([]paste.Source{{Data: []byte("w-1 Ready <none> 1d v1.33.0\n\n" + row)}})
			must(t, err)
			if found := diagnosis.Explain(nodes[0].Node, nodes[0].Events, nodes[0].Now); found != nil {
				t.Errorf("%q gave %v", row, found)
			}
		}
	}
}
