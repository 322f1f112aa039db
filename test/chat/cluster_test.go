package chat_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/internal/store"
	"github.com/noderepair/noderepair/test/internal/fleet"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// join adds a node to a zone and a pool that are the script's own, and deletes it when the script ends.
func (s *script) join() *corev1.Node {
	name, err := box.AddNode(s.context())
	s.Check(err)
	nodes := box.Client.CoreV1().Nodes()
	s.Defer(func() { s.Check(nodes.Delete(context.Background(), name, metav1.DeleteOptions{})) })
	labels := fmt.Appendf(nil, `{"metadata": {"labels": {"alibabacloud.com/nodepool-id": %q, %q: "zone-%[1]s"}}}`, s.Name(), corev1.LabelTopologyZone)
	node, err := nodes.Patch(s.context(), name, types.MergePatchType, labels, metav1.PatchOptions{})
	s.Check(err)
	return node
}

// awaitSeen returns once the bot's cache has the node, and so all that joined before it.
func (s *script) awaitSeen(node *corev1.Node) {
	s.again = func() { s.slash([]string{"viewer", "why", node.Name}) }
	s.until([]string{node.Name + " is well", node.Labels[corev1.LabelTopologyZone]})
}

func (s *script) addNode([]string) {
	node := s.join()
	s.awaitSeen(node)
	s.nodeUID = string(node.UID)
	s.Setenv("NODE", node.Name)
	s.Setenv("NUMBER", strings.TrimPrefix(node.Name, "node-"))
	s.Setenv("IP", node.Status.Addresses[0].Address)
	s.Setenv("INSTANCE", strings.TrimPrefix(node.Spec.ProviderID, fleet.Region+"."))
}

func (s *script) fault(args []string) { s.Check(box.Fault(s.context(), s.Getenv("NODE"), args[0], "")) }

func (s *script) storm(args []string) {
	count, err := strconv.Atoi(args[0])
	s.Check(err)
	for range count - 1 {
		s.join()
	}
	s.awaitSeen(s.join())
	_, err = box.Storm(s.context(), args[1], count)
	s.Check(err)
}

func (s *script) rule(args []string) {
	node := s.Getenv("NODE")
	manifest := fmt.Sprintf(`{apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeRepairer, metadata: {name: 00-%s},
  spec: {rules: [{nodeSelector: {matchLabels: {kubernetes.io/hostname: %[1]s}}, %s}]}}`, node, args[0])
	_, err := box.RunKubectl(s.context(), "---\n"+manifest, "-n", sandbox.Namespace, "create", "-f", "-")
	s.Check(err)
	s.Defer(func() { s.kubectl([]string{"delete", "noderepairer", "00-" + node}) })
	s.again = func() { s.slash([]string{"viewer", "rules"}) }
	s.until([]string{"00-" + node})
}

func (s *script) kubectl(args []string) {
	var err error
	s.screen, err = box.RunKubectl(context.Background(), "", append([]string{"-n", sandbox.Namespace}, args...)...)
	s.Check(err)
}

func (s *script) api(args []string) {
	s.Check(box.SetOutage(sandbox.ServiceAPI, args[0] == "hangs"))
	s.Defer(func() { s.Check(box.SetOutage(sandbox.ServiceAPI, false)) })
}

func (s *script) restart(flags []string) {
	s.Check(box.RestartBot(s.context(), slices.Concat(botArgs, flags), noDigests))
}

// oversleep sets the digests' marks back, since a test cannot wait for a schedule's time to come.
func (s *script) oversleep(schedules []string) {
	box.StopBot()
	file, err := store.Open(box.BotStateFile)
	s.Check(err)
	defer func() { s.Check(file.Close()) }()
	then := time.Now().Add(-48 * time.Hour)
	for _, schedule := range schedules {
		s.Check(store.Put(file, "digest/"+schedule, map[string]time.Time{"served": then, "covered": then, "began": then}))
	}
}

func (s *script) misstart(flags []string) {
	output, err := box.BotCommand(flags...).CombinedOutput()
	s.screen = fmt.Sprintf("%s%v", output, err)
}

func (s *script) audit(flags []string) {
	output, err := exec.CommandContext(s.context(), botBinary, append([]string{"audit", "--state-file", box.BotStateFile}, flags...)...).CombinedOutput()
	if s.screen = string(output); err != nil {
		s.Fatalf("%v: %s", err, output)
	}
}

func (s *script) output(texts []string) {
	log, err := os.ReadFile(box.BotLog)
	s.Check(err)
	s.screen = strings.Join(slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool { return !shows(line, texts) }), "\n")
}
