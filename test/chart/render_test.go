package chart_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func botPod(t *testing.T, manifest string) corev1.PodSpec {
	t.Helper()
	return find[appsv1.StatefulSet](t, manifest, "StatefulSet").Spec.Template.Spec
}

func TestRendersTheSameEveryTime(t *testing.T) {
	if diff := cmp.Diff(render(t, most, monitoring), render(t, most, monitoring, "--is-upgrade")); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsAreOnlyInTheSecret(t *testing.T) {
	manifest := render(t, most)
	want := map[string][]byte{
		"botToken": []byte("xoxb-SECRET-1"), "appToken": []byte("xapp-SECRET-2"), "accessKey": []byte("SECRET-3"), "accessSecret": []byte("SECRET-4"),
	}
	if diff := cmp.Diff(want, find[corev1.Secret](t, manifest, "Secret").Data); diff != "" {
		t.Error(diff)
	}
	for key, secret := range want {
		if strings.Contains(manifest, string(secret)) || strings.Count(manifest, base64.StdEncoding.EncodeToString(secret)) != 1 {
			t.Errorf("%s is outside the Secret too", key)
		}
	}
}

func TestExistingSecretsAreMountedAndNoneIsMade(t *testing.T) {
	manifest := render(t, ownSecrets)
	if find[corev1.Secret](t, manifest, "Secret") != nil {
		t.Error("a Secret was made")
	}
	var mounted []string
	for _, source := range botPod(t, manifest).Volumes[0].Projected.Sources {
		mounted = append(mounted, source.Secret.Name)
	}
	if diff := cmp.Diff([]string{"my-slack", "my-key"}, mounted); diff != "" {
		t.Error(diff)
	}
}

func TestEachReplicaHasAVolumeAndAReadOnlyRoot(t *testing.T) {
	set := find[appsv1.StatefulSet](t, render(t), "StatefulSet").Spec
	if claim := set.VolumeClaimTemplates[0].Spec; *set.Replicas != 2 || *claim.StorageClassName != "disks" || claim.Resources.Requests.Storage().String() != "20Gi" {
		t.Errorf("%d replicas claim %v, want 2 that claim 20Gi of disks", *set.Replicas, claim)
	}
	if !*set.Template.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem {
		t.Error("the root file system can be written")
	}
}

func TestTheProxyIsReachedAndTheClusterIsExempt(t *testing.T) {
	manifest := render(t, most, ecsRole)
	if got, want := variables(botPod(t, manifest))["NO_PROXY"], "$(KUBERNETES_SERVICE_HOST),100.100.100.200,.svc,.cluster.local,.corp"; got != want {
		t.Errorf("NO_PROXY = %q, want %q", got, want)
	}
	var allowed []string
	for _, rule := range find[networkingv1.NetworkPolicy](t, manifest, "NetworkPolicy").Spec.Egress {
		for _, peer := range rule.To {
			if peer.IPBlock != nil {
				allowed = append(allowed, peer.IPBlock.CIDR)
			} else {
				allowed = append(allowed, peer.PodSelector.MatchLabels["app.kubernetes.io/name"])
			}
		}
		for _, port := range rule.Ports {
			allowed = append(allowed, port.Port.String())
		}
	}
	if got, want := strings.Join(allowed, " "), "53 53 443 6443 3128 noderepair 8081 100.100.100.200/32 80 8443"; got != want {
		t.Errorf("egress = %s, want %s", got, want)
	}
}

func TestMonitoringHasTheAlertsAndThePodsPort(t *testing.T) {
	manifest := render(t, monitoring)
	text, err := os.ReadFile(chart + "/files/alerts.yaml")
	check(t, err)
	var alerts any
	check(t, yaml.Unmarshal(text, &alerts))
	if diff := cmp.Diff(alerts, (*find[map[string]any](t, manifest, "PrometheusRule"))["spec"]); diff != "" {
		t.Error(diff)
	}
	endpoints, _, _ := unstructured.NestedSlice(find[unstructured.Unstructured](t, manifest, "PodMonitor").Object, "spec", "podMetricsEndpoints")
	want := []any{map[string]any{"port": botPod(t, manifest).Containers[0].Ports[0].Name, "interval": "30s"}}
	if diff := cmp.Diff(want, endpoints); diff != "" {
		t.Error(diff)
	}
}

func TestACKsTwoValuesAreEnoughToRender(t *testing.T) {
	manifest, err := newShell(t).run(t.Context(), "", "helm", "template", "noderepair", chart, "--set=nodeRepairer.accessKey=id,nodeRepairer.accessSecret=secret")
	check(t, err)
	if data := find[corev1.Secret](t, manifest, "Secret").Data; string(data["accessKey"]) != "id" || string(data["accessSecret"]) != "secret" {
		t.Errorf("the Secret holds %q", data)
	}
	if class := find[appsv1.StatefulSet](t, manifest, "StatefulSet").Spec.VolumeClaimTemplates[0].Spec.StorageClassName; class != nil {
		t.Errorf("storageClassName = %q, want none, which is the cluster's default", *class)
	}
}

func TestMistakesAreNamedWithoutTheSecrets(t *testing.T) {
	// The mistakes are grouped, since one run names them all.
	for values, wants := range map[string][]string{
		"--set=nodeRepairer.accessSecret=,slack.channel=ops,slack.appToken=,approvers={alice}": {
			"channel's id", "slack.appToken (xapp-…)", "nodeRepairer.accessKey and", "approvers[0]",
		},
		"--set=slack.botToken=xapp-SECRET,slack.appToken=xoxb-SECRET,cloud.credentials=rrsa,proxy.url=http://u:SECRET@p": {
			"swapped", "uses no access key", "needs cloud.rrsa.roleArn", "proxy.url holds a password",
		},
		"--set=slack.existingSecret=s,cloud.existingSecret=s,cloud.ramRole=r,cloud.rrsa.roleArn=acs:ram::1:role/r,proxy.existingSecret=s,proxy.url=http://p,networkPolicy.enabled=true": {
			"Slack tokens, not both", "nodeRepairer values, not both", "cloud.ramRole", "counts only with", "proxy.existingSecret, not both", "block the proxy",
		},
		"--set=slack.chanel=C1,timing.keepJobs=30d,timing.joinGrace=5,cloud.credentials=auto": {"chanel", "keepJobs", "joinGrace", "ecs-ram-role"},
		"--set=defaultRules.enabled=false,defaultRules.initialMode=observe":                   {"Set spec.mode"},
	} {
		_, err := newShell(t).run(t.Context(), "", "helm", helmArgs("template", values)...)
		for _, want := range wants {
			requireError(t, err, want)
		}
		if strings.Contains(err.Error(), "SECRET") {
			t.Errorf("a secret is shown: %v", err)
		}
	}
}
