package runner_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	fakecorev1 "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	"k8s.io/client-go/rest"
	fakerest "k8s.io/client-go/rest/fake"
	k8stesting "k8s.io/client-go/testing"
)

const (
	// budgetLabel names the disruption budget that refuses a pod's eviction.
	budgetLabel = "budget"
	gracePeriod = 30 * time.Second
)

// cluster is an API server with one node, which reports the machine's boot id.
// It serves only what the chart's RBAC allows, and honours preconditions.
type cluster struct {
	k8stesting.Fake
	world *world

	// node is nil once it is deleted.
	node *corev1.Node
	pods []corev1.Pod
	// silent keeps the node's status as it is, and evicted pods Terminating.
	silent bool
	// evicted names the pods whose eviction was accepted.
	evicted []string
}

func newCluster(w *world) *cluster {
	c := &cluster{world: w, node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName, UID: nodeUID, ResourceVersion: "1"}}}
	c.node.Status.NodeInfo.BootID = w.machine.Report().BootID
	c.setReady(corev1.ConditionTrue)
	c.addPod("web", nil)
	c.AddReactor("get", "nodes", c.getNode)
	c.AddReactor("patch", "nodes", c.patchNode)
	c.AddReactor("list", "pods", c.listPods)
	c.AddReactor("create", "pods", c.evict)
	c.AddReactor("*", "*", func(action k8stesting.Action) (bool, runtime.Object, error) {
		w.Errorf("the bot may not %s %s", action.GetVerb(), action.GetResource().Resource)
		return true, nil, forbidden()
	})
	return c
}

// coreClient has a REST client too, which client-go's fake lacks.
type coreClient struct {
	*fakecorev1.FakeCoreV1
	evictions http.RoundTripper
}

func (c *cluster) CoreV1() corev1client.CoreV1Interface {
	return coreClient{&fakecorev1.FakeCoreV1{Fake: &c.Fake}, c}
}

func (c coreClient) RESTClient() rest.Interface {
	return &fakerest.RESTClient{
		Client: &http.Client{Transport: c.evictions}, GroupVersion: corev1.SchemeGroupVersion, NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
	}
}

// RoundTrip hands an eviction to the reactors. Every refusal asks for a wait, as some budgets do.
func (c *cluster) RoundTrip(request *http.Request) (*http.Response, error) {
	var eviction policyv1.Eviction
	if err := json.NewDecoder(request.Body).Decode(&eviction); err != nil {
		return nil, err
	}
	reply, status := httptest.NewRecorder(), metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}
	if err := c.CoreV1().Pods(eviction.Namespace).EvictV1(request.Context(), &eviction); err != nil {
		refusal, ok := errors.AsType[*apierrors.StatusError](err)
		if !ok {
			return nil, err
		}
		status = refusal.Status()
		reply.Header().Set("Retry-After", "10")
	}
	status.APIVersion, status.Kind = "v1", "Status"
	reply.Header().Set("Content-Type", runtime.ContentTypeJSON)
	reply.WriteHeader(int(status.Code))
	err := json.NewEncoder(reply).Encode(status)
	return reply.Result(), err
}

func (c *cluster) edit(change func(*corev1.Node)) {
	change(c.node)
	version, _ := strconv.Atoi(c.node.ResourceVersion)
	c.node.ResourceVersion = strconv.Itoa(version + 1)
}

// setCordon does what kubectl cordon and uncordon do.
func (c *cluster) setCordon(on bool) { c.edit(func(n *corev1.Node) { n.Spec.Unschedulable = on }) }

func (c *cluster) setReady(status corev1.ConditionStatus) {
	c.edit(func(n *corev1.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	})
}

func (c *cluster) addPod(name string, change func(*corev1.Pod)) {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name + "-1")}, Spec: corev1.PodSpec{NodeName: nodeName}}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}
	if change != nil {
		change(&pod)
	}
	c.pods = append(c.pods, pod)
}

func (c *cluster) addGuardedPod(name string) {
	c.addPod(name, func(p *corev1.Pod) { p.Labels = map[string]string{budgetLabel: name + "-pdb"} })
}

func (c *cluster) liftBudgets() {
	for i := range c.pods {
		delete(c.pods[i].Labels, budgetLabel)
	}
}

// before runs ahead of each such request, which fails if it returns an error.
func (c *cluster) before(verb, resource string, hook func() error) {
	c.PrependReactor(verb, resource, func(k8stesting.Action) (bool, runtime.Object, error) {
		err := hook()
		return err != nil, nil, err
	})
}

func (c *cluster) getNode(k8stesting.Action) (bool, runtime.Object, error) {
	if c.node == nil {
		return true, nil, apierrors.NewNotFound(corev1.Resource("nodes"), nodeName)
	}
	if bootID := c.world.machine.Report().BootID; !c.silent && bootID != c.node.Status.NodeInfo.BootID {
		c.edit(func(n *corev1.Node) { n.Status.NodeInfo.BootID = bootID })
	}
	return true, c.node.DeepCopy(), nil
}

func (c *cluster) patchNode(action k8stesting.Action) (bool, runtime.Object, error) {
	var patched corev1.Node
	stored, err := json.Marshal(c.node)
	if err == nil {
		stored, err = strategicpatch.StrategicMergePatch(stored, action.(k8stesting.PatchAction).GetPatch(), corev1.Node{})
	}
	if err := errors.Join(err, json.Unmarshal(stored, &patched)); err != nil {
		return true, nil, err
	}
	if patched.UID != c.node.UID || patched.ResourceVersion != c.node.ResourceVersion {
		return true, nil, apierrors.NewConflict(corev1.Resource("nodes"), nodeName, errors.New("stale"))
	}
	if !slices.Equal(patched.Spec.Taints, c.node.Spec.Taints) {
		c.world.Errorf("the bot may not change taints, but wrote %v", patched.Spec.Taints)
	}
	c.edit(func(n *corev1.Node) { *n = patched })
	return true, c.node.DeepCopy(), nil
}

func (c *cluster) listPods(action k8stesting.Action) (bool, runtime.Object, error) {
	if !c.silent {
		c.pods = slices.DeleteFunc(c.pods, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
	}
	list := &corev1.PodList{}
	for _, pod := range c.pods {
		if action.(k8stesting.ListAction).GetListRestrictions().Fields.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName}) {
			list.Items = append(list.Items, *pod.DeepCopy())
		}
	}
	return true, list, nil
}

func (c *cluster) evict(action k8stesting.Action) (bool, runtime.Object, error) {
	eviction, isEviction := action.(k8stesting.CreateAction).GetObject().(*policyv1.Eviction)
	if !isEviction {
		return false, nil, nil
	}
	pod := &c.pods[slices.IndexFunc(c.pods, func(p corev1.Pod) bool { return p.Name == eviction.Name })]
	options := eviction.DeleteOptions
	switch {
	case options.Preconditions != nil && *options.Preconditions.UID != pod.UID:
		return true, nil, apierrors.NewConflict(corev1.Resource("pods"), pod.Name, errors.New("another UID"))
	case pod.Labels[budgetLabel] != "":
		return true, nil, budgetRefusal(pod.Labels[budgetLabel] + " needs 2 healthy pods and has 2 currently")
	case len(options.DryRun) == 0:
		pod.DeletionTimestamp = new(metav1.NewTime(c.world.now().Add(gracePeriod)))
		c.evicted = append(c.evicted, pod.Name)
	}
	return true, nil, nil
}

func budgetRefusal(says string) error {
	refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget " + says}}
	return refusal
}

func forbidden() error {
	return apierrors.NewForbidden(corev1.Resource("nodes"), nodeName, errors.New("not allowed"))
}
