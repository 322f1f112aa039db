package impact_test

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/internal/impact"
)

var (
	drain          = impact.Plan{Evicts: true}
	drainAndReboot = impact.Plan{Evicts: true, Reboots: true}
	rebootOnly     = impact.Plan{Reboots: true}
	inPlace        = impact.Plan{}
)

type podOption func(*corev1.Pod)

// pod returns a ready pod in the namespace shop, whose label app is its name up to the last dash.
func pod(name string, options ...podOption) corev1.Pod {
	p := corev1.Pod{
		ObjectMeta: meta(name),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
	p.Labels = map[string]string{"app": name[:max(0, strings.LastIndex(name, "-"))]}
	for _, option := range options {
		option(&p)
	}
	return p
}

func meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func controller(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

func ownedBy(apiVersion, kind, name string) podOption {
	return func(p *corev1.Pod) { p.OwnerReferences = controller(apiVersion, kind, name) }
}

func ofDeployment(name string) podOption  { return ownedBy("apps/v1", "ReplicaSet", name+"-abc") }
func ofStatefulSet(name string) podOption { return ownedBy("apps/v1", "StatefulSet", name) }

var (
	ofJob       = ownedBy("batch/v1", "Job", "job")
	ofDaemonSet = ownedBy("apps/v1", "DaemonSet", "agent")
	mirror      = annotated(corev1.MirrorPodAnnotationKey, "hash")
	withGPU     = asking("nvidia.com/gpu=1")
	emptyDir    = mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	hostPath    = mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})
	disk        = mounting(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}})
)

func unready(p *corev1.Pod)     { p.Status.Conditions = nil }
func pending(p *corev1.Pod)     { p.Status = corev1.PodStatus{Phase: corev1.PodPending} }
func finished(p *corev1.Pod)    { p.Status = corev1.PodStatus{Phase: corev1.PodSucceeded} }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }

func annotated(key, value string) podOption {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func mounting(source corev1.VolumeSource) podOption {
	return func(p *corev1.Pod) { p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{VolumeSource: source}) }
}

func asking(amounts string) podOption {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = resources(amounts) }
}

// resources reads "cpu=1 memory=1Gi".
func resources(amounts string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for field := range strings.FieldsSeq(amounts) {
		name, amount, _ := strings.Cut(field, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func node(name, allocatable string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}},
		Status: corev1.NodeStatus{
			Allocatable: resources(allocatable),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

type part func(*impact.Input)

// input returns a cluster in which the one sampled node has room for anything.
func input(plan impact.Plan, parts ...part) impact.Input {
	in := impact.Input{
		Plan: plan, Protected: labels.Nothing(), Usable: 40,
		Sample: []impact.Neighbour{{Node: node("other", "pods=500 nvidia.com/gpu=8")}},
	}
	for _, add := range parts {
		add(&in)
	}
	return in
}

func pods(list ...corev1.Pod) part {
	return func(in *impact.Input) { in.Pods = append(in.Pods, list...) }
}

func replicaSet(name string, owners []metav1.OwnerReference) part {
	return func(in *impact.Input) {
		set := appsv1.ReplicaSet{ObjectMeta: meta(name + "-abc"), Status: appsv1.ReplicaSetStatus{Replicas: 1, ReadyReplicas: 1}}
		set.OwnerReferences = owners
		in.ReplicaSets = append(in.ReplicaSets, set)
	}
}

func deployment(name string, desired, existing, ready int32) part {
	return func(in *impact.Input) {
		replicaSet(name, controller("apps/v1", "Deployment", name))(in)
		in.Deployments = append(in.Deployments, appsv1.Deployment{
			ObjectMeta: meta(name), Spec: appsv1.DeploymentSpec{Replicas: &desired},
			Status: appsv1.DeploymentStatus{Replicas: existing, ReadyReplicas: ready},
		})
	}
}

func statefulSet(name string, desired, ready int32) part {
	return func(in *impact.Input) {
		in.StatefulSets = append(in.StatefulSets, appsv1.StatefulSet{
			ObjectMeta: meta(name), Spec: appsv1.StatefulSetSpec{Replicas: &desired},
			Status: appsv1.StatefulSetStatus{Replicas: desired, ReadyReplicas: ready},
		})
	}
}

// budget covers the pods whose label app is its name.
func budget(name string, needs, healthy, expected int32, options ...func(*policyv1.PodDisruptionBudget)) part {
	return func(in *impact.Input) {
		b := policyv1.PodDisruptionBudget{
			ObjectMeta: meta(name),
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}},
			Status: policyv1.PodDisruptionBudgetStatus{
				DesiredHealthy: needs, CurrentHealthy: healthy, ExpectedPods: expected, DisruptionsAllowed: max(0, healthy-needs),
			},
		}
		for _, option := range options {
			option(&b)
		}
		in.Budgets = append(in.Budgets, b)
	}
}
