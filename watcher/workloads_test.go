package watcher

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
)

func ownedBy(kind string, object metav1.ObjectMeta) metav1.ObjectMeta {
	object.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: object.Name, Controller: new(true)}}
	return object
}

// serveWorkloads has one object of every kind under each of the names, and refuses one resource.
func serveWorkloads(t *testing.T, names []metav1.ObjectMeta, refused string) (*Watcher, *atomic.Int32) {
	requests := &atomic.Int32{}
	list := func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if path.Base(r.URL.Path) == refused {
			http.Error(w, "forbidden", http.StatusForbidden)
			return
		}
		selector := fields.ParseSelectorOrDie(r.FormValue("fieldSelector"))
		var found metav1.PartialObjectMetadataList
		for _, object := range names {
			inScope := r.PathValue("namespace") == "" || r.PathValue("namespace") == object.Namespace
			if inScope && selector.Matches(fields.Set{"metadata.name": object.Name}) {
				found.Items = append(found.Items, metav1.PartialObjectMetadata{ObjectMeta: ownedBy("Deployment", object)})
			}
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(found); err != nil {
			t.Log(err)
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/{group}/v1/{resource}", list)
	mux.HandleFunc("GET /apis/{group}/v1/namespaces/{namespace}/{resource}", list)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	w, err := New(&rest.Config{Host: server.URL, QPS: -1}, "kube-system")
	if err != nil {
		t.Fatal(err)
	}
	return w, requests
}

// crowd returns pods that each have a controller of their own, a ReplicaSet and a StatefulSet in turn.
func crowd(count, namespaces int) (pods []corev1.Pod, names []metav1.ObjectMeta) {
	for i := range count {
		name := metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i%namespaces), Name: fmt.Sprint("app-", i)}
		names = append(names, name)
		pods = append(pods, corev1.Pod{ObjectMeta: ownedBy([]string{"ReplicaSet", "StatefulSet"}[i%2], name)})
	}
	return pods, names
}

func TestLiveWorkloadsMakesFewRequests(t *testing.T) {
	for _, test := range []struct{ pods, namespaces, requests int }{
		{0, 1, 0},
		{4, 1, 7},
		{250, 5, 20},
		{250, 250, 4},
	} {
		pods, names := crowd(test.pods, test.namespaces)
		w, requests := serveWorkloads(t, append(names, metav1.ObjectMeta{Namespace: "elsewhere", Name: "app-0"}), "")
		found, err := w.LiveWorkloads(t.Context(), pods)
		if err != nil {
			t.Fatal(err)
		}
		half := test.pods / 2
		got := []int{int(requests.Load()), len(found.Budgets), len(found.StatefulSets), len(found.ReplicaSets), len(found.Deployments)}
		if want := []int{test.requests, test.pods, half, half, half}; !slices.Equal(got, want) {
			t.Errorf("%+v: requests, budgets, StatefulSets, ReplicaSets and Deployments are %v, want %v", test, got, want)
		}
	}
}

func TestLiveWorkloadsNamesWhatItCannotRead(t *testing.T) {
	pods, names := crowd(2, 1)
	for _, kind := range []string{"PodDisruptionBudgets", "StatefulSets", "ReplicaSets", "Deployments"} {
		w, _ := serveWorkloads(t, names, strings.ToLower(kind))
		_, err := w.LiveWorkloads(t.Context(), pods)
		if want := "may not list " + kind + ". Install the chart's RBAC"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
