package doctor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/internal/doctor"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func TestTheRightsAreThoseOfTheChart(t *testing.T) {
	var roles rbacv1.RoleList
	must(t, json.Unmarshal([]byte(kubectl(t, "", "get", "clusterroles,roles", "-A", "-l", "app.kubernetes.io/name=noderepair", "-o", "json")), &roles))
	var granted []doctor.Right
	for _, role := range roles.Items {
		for _, rule := range role.Rules {
			granted = append(granted, rightsOf(role.Namespace, rule)...)
		}
	}
	order := cmpopts.SortSlices(func(a, b doctor.Right) bool { return a.String() < b.String() })
	if diff := cmp.Diff(granted, doctor.Rights(sandbox.Namespace), order); diff != "" {
		t.Errorf("bring doctor.Rights into line with the chart (-chart +doctor):\n%s", diff)
	}
}

func rightsOf(namespace string, rule rbacv1.PolicyRule) (rights []doctor.Right) {
	if rule.ResourceNames == nil {
		rule.ResourceNames = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, path := range rule.Resources {
			resource, subresource, _ := strings.Cut(path, "/")
			for _, name := range rule.ResourceNames {
				for _, verb := range rule.Verbs {
					rights = append(rights, doctor.Right{Namespace: namespace, Group: group, Resource: resource, Subresource: subresource, Name: name, Verb: verb})
				}
			}
		}
	}
	return rights
}

func TestAPIServer(t *testing.T) {
	config := inPod(t)
	config.Cluster.BearerToken = "a-token-of-long-ago"
	expect(t, config, finding{"api-server", doctor.Failed, "refused the credentials", "Log in"},
		finding{"rbac", doctor.Skipped, "needs api-server", ""}, finding{"slack-channels", doctor.OK, "rules are unchecked", ""})
	config.Cluster = nil
	expect(t, config, finding{"api-server", doctor.Failed, "no cluster", "--kubeconfig"})
}

func TestAHungServerEndsAtTheDeadline(t *testing.T) {
	config := inPod(t)
	config.Timeout = 500 * time.Millisecond
	must(t, world.SetOutage(sandbox.ServiceAPI, true))
	results := doctor.Run(t.Context(), config)
	must(t, world.SetOutage(sandbox.ServiceAPI, false))
	if !slices.ContainsFunc(results, finding{"api-server", doctor.Failed, "cannot reach", "NetworkPolicy"}.matches) {
		t.Errorf("the API server is not blamed: %+v", results)
	}
}

func TestAMissingVerbIsNamed(t *testing.T) {
	roles := world.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(t.Context(), "noderepair", metav1.GetOptions{})
	must(t, err)
	role.ResourceVersion = ""
	t.Cleanup(func() {
		_, err := roles.Update(context.WithoutCancel(t.Context()), role, metav1.UpdateOptions{})
		must(t, err)
	})
	less := role.DeepCopy()
	less.Rules = slices.DeleteFunc(less.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "pods/eviction") })
	_, err = roles.Update(t.Context(), less, metav1.UpdateOptions{})
	must(t, err)
	expect(t, inPod(t), finding{"rbac", doctor.Failed, "serviceaccount:kube-system:noderepair may not create pods/eviction", "chart"})
}

func expectRival(t *testing.T, want string) {
	t.Helper()
	if why, err := doctor.Rival(t.Context(), inPod(t)); err != nil || !strings.Contains(why, want) || want == "" && why != "" {
		t.Errorf("Rival = %q, %v; want %q", why, err, want)
	}
}

func TestCRDs(t *testing.T) {
	const name = "nodeoperations.nodes.alibabacloud.com"
	shipped, err := deploy.Chart.ReadFile("chart/crds/nodes.alibabacloud.com_nodeoperations.yaml")
	must(t, err)
	t.Cleanup(func() {
		kubectl(t, string(shipped), "apply", "--server-side", "--force-conflicts", "-f", "-")
		expect(t, inPod(t), finding{"crds", doctor.OK, "", ""}, finding{"rules", doctor.OK, "", ""})
	})
	patch := func(op string) { kubectl(t, "", "patch", "crd", name, "--type=json", "-p", "["+op+"]") }
	const schema = "/spec/versions/0/schema/openAPIV3Schema"

	patch(`{"op":"remove","path":"` + schema + `/properties/spec/properties/script/maxLength"}`)
	expect(t, inPod(t), finding{"crds", doctor.Failed, "differs at spec.script.maxLength", "noderepair crds"})
	expectRival(t, "")

	patch(`{"op":"replace","path":"` + schema + `","value":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}`)
	expect(t, inPod(t), finding{"crds", doctor.Failed, "another product's", "uninstall"}, finding{"ack-node-repairer", doctor.Failed, "only observes", "Save the rules"})
	expectRival(t, name)

	kubectl(t, "", "delete", "crd", name)
	expect(t, inPod(t), finding{"crds", doctor.Failed, name + " is not installed", "noderepair crds"}, finding{"rules", doctor.Skipped, "needs crds", ""})
	expectRival(t, "")
}

func TestACKsRepairerCountsOnlyWhileItRuns(t *testing.T) {
	create(t, workload("ack-node-repairer", "controller", 0, "")+"\n"+workload("ack-node-repairer-ours", "noderepair", 1, ""))
	expectRival(t, "")
	kubectl(t, "", "scale", "statefulset", "ack-node-repairer", "--replicas=1")
	expect(t, inPod(t), finding{"ack-node-repairer", doctor.Failed, "running (kube-system/ack-node-repairer)", "uninstall"})
	expectRival(t, "is running")
}

func TestWhatRulesName(t *testing.T) {
	create(t, `
apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeOperation
metadata: {name: mine}
spec: {template: {name: Absent}}
---
apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeRepairer
metadata: {name: team}
spec:
  rules:
  - {name: typo, detector: {type: conditionType, conditionType: A}, healers: [{nodeOperation: restart-ntp}]}
  - {name: far, detector: {type: conditionType, conditionType: B}, channel: `+fakeslack.ArchivedChannel+`, allowedApprovers: [SNOBODY]}`)
	config := inPod(t)
	config.AllowCustomOperations = true
	expect(t, config,
		finding{"rules", doctor.Failed, `did you mean "restart-ntpd"`, "edit noderepairer team"},
		finding{"slack-channels", doctor.Failed, "rule team/far: the Slack channel C0ARCHIVED is archived", "Unarchive"},
		finding{"slack-approvers", doctor.Failed, "SNOBODY in rule team/far", "Copy group ID"},
		finding{"oos-templates", doctor.Failed, "Absent", "NodeOperation"})
}

func setHeartbeats(t *testing.T, name string, at time.Time) {
	t.Helper()
	ctx, nodes := context.WithoutCancel(t.Context()), world.Client.CoreV1().Nodes()
	node, err := nodes.Get(ctx, name, metav1.GetOptions{})
	must(t, err)
	for i := range node.Status.Conditions {
		if c := &node.Status.Conditions[i]; c.Type != corev1.NodeReady {
			c.LastHeartbeatTime = metav1.NewTime(at)
		}
	}
	node.ResourceVersion = ""
	_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	must(t, err)
}

func TestProblemDetector(t *testing.T) {
	for node, want := range []finding{
		{"problem-detector", doctor.Warning, "1 of 2 Ready nodes: node-1", "DaemonSet"},
		{"problem-detector", doctor.Failed, "none has reported", "Install"},
	} {
		name := fmt.Sprint("node-", node+1)
		t.Cleanup(func() { setHeartbeats(t, name, time.Now()) })
		setHeartbeats(t, name, time.Now().Add(-time.Hour))
		expect(t, inPod(t), want)
	}
}

func TestProviderIDs(t *testing.T) {
	create(t, "---\n{apiVersion: v1, kind: Node, metadata: {name: metal}, spec: {providerID: 'aws:///i-1'}}")
	expect(t, inPod(t), finding{"provider-ids", doctor.Warning, "1 of 3 nodes", "spec.providerID"})

	t.Cleanup(func() { kubectl(t, "", "label", "node", "node-1", "node-2", v1beta1.LabelExclude+"-") })
	kubectl(t, "", "label", "node", "node-1", "node-2", v1beta1.LabelExclude+"=true")
	expect(t, inPod(t), finding{"provider-ids", doctor.Failed, "metal", "spec.providerID"}, finding{"oos-credentials", doctor.Skipped, "needs provider-ids", ""})
}

func TestLeader(t *testing.T) {
	expect(t, inPod(t), finding{"leader", doctor.OK, "leads", ""})

	elsewhere := onLaptop(t)
	elsewhere.Namespace = metav1.NamespacePublic
	expect(t, elsewhere, finding{"leader", doctor.Failed, "no replica holds", "logs"},
		finding{"pods", doctor.Failed, "not installed in kube-public", "--namespace"}, finding{"rules", doctor.Warning, "no rules", "--namespace"})

	lease := "---\n{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: noderepair}, spec: {holderIdentity: gone, leaseDurationSeconds: 1, renewTime: '2020-01-01T00:00:00.000000Z'}}"
	kubectl(t, lease, "apply", "--namespace", elsewhere.Namespace, "-f", "-")
	t.Cleanup(func() { kubectl(t, lease, "delete", "--namespace", elsewhere.Namespace, "-f", "-") })
	expect(t, elsewhere, finding{"leader", doctor.Failed, "gone has not renewed", "logs"})
}

func TestPodsThatCannotBeMadeOrPlaced(t *testing.T) {
	for name, c := range map[string]struct {
		replicas       int
		spec, why, fix string
	}{
		"scaled down": {0, "", "scaled to 0", "replica"},
		"refused":     {1, "priorityClassName: absent", "no PriorityClass", "admission"},
		"no claim":    {1, "volumes: [{name: state, persistentVolumeClaim: {claimName: absent}}]", "Pending on its volume claim", "storage class"},
		"no room":     {1, "nodeSelector: {pool: absent}", "fits on no node", "Add a node"},
	} {
		t.Run(name, func(t *testing.T) {
			create(t, workload("noderepair", "noderepair", c.replicas, c.spec))
			expect(t, onLaptop(t), finding{"pods", doctor.Failed, c.why, c.fix})
		})
	}
}

func TestPodsThatDoNotRun(t *testing.T) {
	// No scheduler and no kubelet touch this pod, so its status is the test's.
	create(t, workload("noderepair", "noderepair", 1, "schedulerName: none"))
	expect(t, onLaptop(t), finding{"pods", doctor.Failed, "noderepair-0: is Pending and not ready", "describe pod"})
	for _, c := range []struct{ state, why, fix string }{
		{`"state":{"waiting":{"reason":"ImagePullBackOff"}}`, "cannot pull the image", "image.repository"},
		{`"state":{"waiting":{"reason":"CreateContainerConfigError","message":"secret not found"}}`, "secret not found", "Create"},
		{`"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"exitCode":1,"message":"starting\nbad token"}}`, "code 1, 0 restarts): bad token", "logs --previous"},
		{`"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"exitCode":137,"reason":"OOMKilled"}}`, "OOMKilled", "memory"},
	} {
		status := `{"status":{"containerStatuses":[{"name":"main",` + c.state + `}]}}`
		_, err := world.Client.CoreV1().Pods(sandbox.Namespace).Patch(t.Context(), "noderepair-0", types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
		must(t, err)
		expect(t, onLaptop(t), finding{"pods", doctor.Failed, c.why, c.fix})
	}
}
