package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const nodeCount = 7

// box is shared by the tests, each of which breaks a node of its own.
var (
	box    *sandbox.Sandbox
	boxDir string
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		os.Exit(runStubBot(os.Args[2:]))
	}
	if err := runWithSandbox(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithSandbox(m *testing.M) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if boxDir, err = os.MkdirTemp("", "sandbox"); err != nil {
		return err
	}
	defer os.RemoveAll(boxDir)
	box, err = sandbox.Start(context.Background(), sandbox.Options{Dir: boxDir, Nodes: nodeCount, BotBinary: self, NoBot: true})
	if err != nil {
		return err
	}
	defer box.Close()
	m.Run()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return holds(), nil
	})
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

// newRequest makes a request as `curl -d` does.
func newRequest(t *testing.T, method, path, body string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, box.URL+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func send(t *testing.T, request *http.Request) (status int, body string) {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(raw)
}

func post(t *testing.T, path, body string) {
	t.Helper()
	if status, reply := send(t, newRequest(t, http.MethodPost, path, body)); status != http.StatusOK {
		t.Fatalf("POST %s %s: %d %s", path, body, status, reply)
	}
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := box.RunKubectl(t.Context(), "", args...)
	must(t, err)
	return output
}

// breakNode gives the node a fault until the test ends.
func breakNode(t *testing.T, node, fault string) {
	t.Helper()
	post(t, "/sandbox/fault", fmt.Sprintf(`{"node": %q, "fault": %q}`, node, fault))
	t.Cleanup(func() { must(t, box.Fault(context.Background(), node, "healthy", "")) })
}

func getNode(t *testing.T, name string) *corev1.Node {
	t.Helper()
	node, err := box.Client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	return node
}

func condition(t *testing.T, node string, kind corev1.NodeConditionType) corev1.NodeCondition {
	t.Helper()
	for _, c := range getNode(t, node).Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.NodeCondition{}
}

func events(t *testing.T, node, reason string) []corev1.Event {
	t.Helper()
	selector := fmt.Sprintf("involvedObject.uid=%s,reason=%s", node, reason)
	list, err := box.Client.CoreV1().Events(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{FieldSelector: selector})
	must(t, err)
	return list.Items
}
