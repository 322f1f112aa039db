package chart_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/noderepair/noderepair/test/internal/controlplane"
)

// cluster has controllers and a scheduler but no kubelet. Its namespace admits only restricted pods.
type cluster struct {
	*controlplane.ControlPlane
	shell
}

func startCluster(t *testing.T) cluster {
	t.Helper()
	plane, err := controlplane.Start(t.Context(), controlplane.Options{Dir: t.TempDir(), Tools: toolsDir})
	check(t, err)
	t.Cleanup(plane.Close)
	_, err = plane.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"},
	}}, metav1.CreateOptions{})
	check(t, err)
	return cluster{plane, shellOf(t, plane.Config)}
}

func shellOf(t *testing.T, config *rest.Config) shell {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, controlplane.WriteKubeconfig(path, config))
	return newShell(t, "KUBECONFIG="+path)
}

func (c cluster) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	return c.must(t, stdin, "kubectl", append([]string{"--namespace", namespace}, args...)...)
}

func (c cluster) addNode(t *testing.T, name string) {
	t.Helper()
	_, err := c.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("8Gi"), corev1.ResourcePods: resource.MustParse("20"),
		}},
	}, metav1.CreateOptions{})
	check(t, err)
}

// awaitScheduled waits until a component has so many pods on nodes.
func (c cluster) awaitScheduled(t *testing.T, component string, count int) (pods []corev1.Pod) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		list, err := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{
			LabelSelector: "app.kubernetes.io/component=" + component, FieldSelector: "spec.nodeName!=",
		})
		if err == nil {
			pods = list.Items
		}
		return len(pods) == count, err
	})
	if err != nil {
		t.Fatalf("%d pods of %s are on nodes, want %d: %v\n%s", len(pods), component, count, err, c.kubectl(t, "", "get", "events"))
	}
	return pods
}

// runPod does the kubelet's part: it runs the container's arguments as the pod's service account.
func (c cluster) runPod(t *testing.T, pod corev1.Pod) {
	t.Helper()
	granted, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	check(t, err)
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = granted.Status.Token
	shellOf(t, config).must(t, "", "noderepair", pod.Spec.Containers[0].Args...)
	c.kubectl(t, "", "patch", "pod", pod.Name, "--subresource=status", "--patch", `{"status": {"phase": "Succeeded"}}`)
}
