package chart_test

import (
	"strings"
	"testing"
)

const (
	// onBareNodes does without a provisioner, and without a kubelet to make the nodes Ready.
	onBareNodes = "--set=persistence.enabled=false,tolerations[0].operator=Exists"

	usersRules = `
apiVersion: nodes.alibabacloud.com/v1beta1
kind: NodeRepairer
metadata: {name: default-node-repairer}
spec:
  mode: repair
  rules:
  - name: mine
    detector: {type: conditionType, conditionType: NTPProblem}
`
)

// The steps share one release, and each starts where the last ended.
func TestLifeOfARelease(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install on one node", c.installOnOneNode},
		{"spread over two", c.spreadOverTwoNodes},
		{"upgrade and roll back with the user's rules", c.upgradeKeepingRules},
		{"upgrade the CRDs", c.upgradeCRDs},
		{"uninstall with a cordon", c.uninstallGivingBack},
		{"admit every option", c.admitEveryOption},
		{"install over the kept rules", c.installAgain},
		{"uninstall with a Job that never runs", c.uninstallGivingUp},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (c cluster) requireRules(t *testing.T, want string) {
	t.Helper()
	if got := c.kubectl(t, "", "get", "noderepairer/default-node-repairer", "-o=jsonpath={.spec.mode} {.spec.rules[0].name}"); got != want {
		t.Fatalf("mode and first rule = %q, want %q", got, want)
	}
}

func (c cluster) installOnOneNode(t *testing.T) {
	c.addNode(t, "node-1")
	notes := c.must(t, "", "helm", helmArgs("install", onBareNodes, "--set=defaultRules.initialMode=observe")...)
	if !strings.Contains(notes, "/noderepair doctor") || strings.Contains(notes, "SECRET") {
		t.Errorf("the notes should name doctor and no secret:\n%s", notes)
	}
	c.requireRules(t, "observe ntp")
	c.awaitScheduled(t, "bot", 2)
}

func (c cluster) spreadOverTwoNodes(t *testing.T) {
	c.addNode(t, "node-2")
	c.kubectl(t, "", "delete", "pod/noderepair-1", "--force", "--wait=false")
	if pods := c.awaitScheduled(t, "bot", 2); pods[0].Spec.NodeName == pods[1].Spec.NodeName {
		t.Errorf("both replicas are on %s", pods[0].Spec.NodeName)
	}
}

func (c cluster) upgradeKeepingRules(t *testing.T) {
	c.kubectl(t, usersRules, "apply", "-f", "-")
	c.must(t, "", "helm", helmArgs("upgrade", onBareNodes, "--set=image.tag=next,defaultRules.initialMode=observe")...)
	if image := c.kubectl(t, "", "get", "statefulset/noderepair", "-o=jsonpath={..image}"); image != "noderepair:next" {
		t.Errorf("image = %q, want noderepair:next", image)
	}
	c.requireRules(t, "repair mine")

	// A replace also drops every annotation that might have protected the rules.
	c.kubectl(t, "", "delete", "noderepairer/default-node-repairer")
	c.kubectl(t, usersRules, "create", "-f", "-")
	c.must(t, "", "helm", "rollback", "noderepair", "1", "--namespace", namespace)
	c.requireRules(t, "repair mine")
}

func (c cluster) upgradeCRDs(t *testing.T) {
	const (
		crd   = "crd/noderepairers.nodes.alibabacloud.com"
		field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/barRequester"
	)
	c.kubectl(t, "", "patch", crd, "--type=json", "--patch", `[{"op": "remove", "path": "`+field+`"}]`)
	c.kubectl(t, c.must(t, "", "noderepair", "crds"), "apply", "--server-side", "--force-conflicts", "-f", "-")
	c.kubectl(t, "", "patch", crd, "--type=json", "--patch", `[{"op": "test", "path": "`+field+`/type", "value": "boolean"}]`)
	c.requireRules(t, "repair mine")
}

func (c cluster) uninstallGivingBack(t *testing.T) {
	c.kubectl(t, "", "cordon", "node-1", "node-2")
	c.kubectl(t, "", "annotate", "node/node-1", "nodes.alibabacloud.com/cordoned-by=a-job")
	uninstalled := make(chan error, 1)
	go func() {
		_, err := c.run(t.Context(), "", "helm", "uninstall", "noderepair", "--namespace", namespace)
		uninstalled <- err
	}()
	pod := c.awaitScheduled(t, "release", 1)[0]
	if bots := c.kubectl(t, "", "get", "statefulsets", "-o=name"); bots != "" {
		t.Errorf("the Job started while %s was still there", bots)
	}
	c.runPod(t, pod)
	check(t, <-uninstalled)

	if cordoned := c.kubectl(t, "", "get", "nodes", "--field-selector=spec.unschedulable=true", "-o=name"); cordoned != "node/node-2\n" {
		t.Errorf("cordoned = %q, want only the node that a person cordoned", cordoned)
	}
	c.requireRules(t, "repair mine")
	c.requireNoRightsLeft(t)
}

func (c cluster) requireNoRightsLeft(t *testing.T) {
	t.Helper()
	kinds := "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets"
	if left := c.kubectl(t, "", "get", kinds, "--all-namespaces", "--selector=app.kubernetes.io/name=noderepair", "-o=name"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

// The API server warns of an unknown field, and of a pod template that is not restricted.
func (c cluster) admitEveryOption(t *testing.T) {
	manifest := render(t, most, rrsa, "--set=defaultRules.enabled=false")
	c.must(t, manifest, "kubectl", "create", "--dry-run=server", "--warnings-as-errors", "-f", "-")
}

func (c cluster) installAgain(t *testing.T) {
	_, err := c.run(t.Context(), "", "helm", helmArgs("install", onBareNodes)...)
	requireError(t, err, "default-node-repairer")
	c.requireRules(t, "repair mine")

	c.must(t, "", "helm", helmArgs("upgrade", "--install", onBareNodes, "--set=defaultRules.enabled=false,releaseOnUninstall.timeoutSeconds=1,nodeSelector.pool=gone")...)
	c.requireRules(t, "repair mine")
}

func (c cluster) uninstallGivingUp(t *testing.T) {
	_, err := c.run(t.Context(), "", "helm", "uninstall", "noderepair", "--namespace", namespace)
	requireError(t, err, "noderepair-release")
	if reason := c.kubectl(t, "", "get", "job/noderepair-release", `-o=jsonpath={.status.conditions[?(@.type=="Failed")].reason}`); reason != "DeadlineExceeded" {
		t.Errorf("the Job failed with %q, want DeadlineExceeded", reason)
	}
	if releases := c.must(t, "", "helm", "list", "--short", "--uninstalling", "--failed", "--deployed", "--namespace", namespace); releases != "" {
		t.Errorf("Helm still has %s", releases)
	}
	c.requireNoRightsLeft(t)
}
