package sandbox_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func TestAPartitionCutsOffOneReplica(t *testing.T) {
	replica := box.Replica("cut-off")
	must(t, replica.Start(t.Context()))
	replica.Kill()
	get := []string{"get", "--raw=/api/v1/nodes/node-1"}
	asReplica := append([]string{"--kubeconfig=" + filepath.Join(filepath.Dir(replica.Log), "bot.kubeconfig")}, get...)

	replica.Partition(true)
	_, err := box.RunKubectl(t.Context(), "", append(asReplica, "--request-timeout=300ms")...)
	wantTimeout(t, err)
	kubectl(t, append(get, "--kubeconfig="+box.BotKubeconfig)...)

	replica.Partition(false)
	kubectl(t, asReplica...)
}

func TestAFullDiskSparesTheLog(t *testing.T) {
	replica := box.Replica("full")
	t.Cleanup(replica.Kill)
	logs := func(text string) func() bool {
		return func() bool {
			log, _ := os.ReadFile(replica.Log)
			return strings.Contains(string(log), text)
		}
	}
	err := replica.FillDisk(true)
	if err = errors.Join(err, replica.Start(t.Context(), writeFlag)); errors.Is(err, errors.ErrUnsupported) {
		return
	}
	must(t, err)
	eventually(t, "a write has failed", logs("file too large"))
	must(t, replica.FillDisk(false))
	eventually(t, "a write has worked again", logs("recovered"))
}

func TestAResumedWatchExpires(t *testing.T) {
	config, err := clientcmd.BuildConfigFromFlags("", box.BotKubeconfig)
	must(t, err)
	nodes := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes()
	old := metav1.ListOptions{ResourceVersion: getNode(t, "node-1").ResourceVersion}
	kubectl(t, "annotate", "node", "node-1", "--overwrite", "example.com/seen="+old.ResourceVersion)
	firstEvent := func() (event watch.Event) {
		eventually(t, "a watch has an event", func() bool {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if w, err := nodes.Watch(ctx, old); err == nil { // It may be on a connection that was cut.
				event = <-w.ResultChan()
			}
			return event.Type != ""
		})
		return event
	}

	box.DropWatches()
	if event := firstEvent(); event.Type == watch.Error {
		t.Errorf("a dropped watch could not resume: %v", event.Object)
	}
	must(t, box.ExpireWatches(t.Context()))
	if event := firstEvent(); !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %s, want 410 Gone", event.Type)
	}
}

func TestARecreatedNodeIsAnotherMachine(t *testing.T) {
	const name = "node-6"
	before := getNode(t, name)
	must(t, box.DeleteNode(t.Context(), name))
	wantError(t, box.Fault(t.Context(), name, "clock-unsynced", ""), "deleted")

	must(t, box.RecreateNode(t.Context(), name))
	after := getNode(t, name)
	if after.UID == before.UID || after.Spec.ProviderID == before.Spec.ProviderID {
		t.Errorf("it is still %s on %s", after.UID, after.Spec.ProviderID)
	}
	if faults := box.Machine(name).Report().Faults; len(faults) > 0 {
		t.Errorf("it has the old machine's faults %q", faults)
	}
}
