package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/noderepair/noderepair/internal/release"
)

// releaseFlags is everything that `noderepair release` can be told.
type releaseFlags struct {
	apply                          bool
	wait                           time.Duration
	namespace, kubeconfig, context string
}

func releaseCommand() *cobra.Command {
	var r releaseFlags
	cmd := &cobra.Command{
		Use:   "release",
		Short: "List what the bot holds on nodes, and give it back",
		Long: `List what the bot holds on nodes: its cordons, its holds on the autoscaler, snoozes, and who has taken a node.

With --apply it gives them back, also on a node that is still sick. Anyone else's cordon stays.
It refuses while a bot leads, and works with the bot, its CRDs and its state gone.`,
		Example: `  noderepair release
  noderepair release --apply --wait 2m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// client-go logs the errors that it also returns.
			return r.run(klog.NewContext(cmd.Context(), logr.Discard()), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&r.apply, "apply", false, "give it all back; without this, nothing is changed")
	flags.DurationVar(&r.wait, "wait", 0, "how long --apply waits for a bot to stop leading")
	flags.StringVarP(&r.namespace, "namespace", "n", cmp.Or(os.Getenv(envName("namespace")), metav1.NamespaceSystem), "namespace of the bot's Lease")
	flags.StringVar(&r.kubeconfig, "kubeconfig", os.Getenv(envName("kubeconfig")), "kubeconfig file; without it, KUBECONFIG, ~/.kube/config or the pod's service account")
	flags.StringVar(&r.context, "context", "", "context of the kubeconfig to use")
	return cmd
}

func (r *releaseFlags) run(ctx context.Context, out io.Writer) error {
	config, err := r.config()
	if err != nil {
		return err
	}
	core, coreErr := corev1client.NewForConfig(config)
	leases, leasesErr := coordinationv1.NewForConfig(config)
	if err := cmp.Or(coreErr, leasesErr); err != nil {
		return fmt.Errorf("cannot use the kubeconfig. Correct it, or set --kubeconfig to another: %w", err)
	}
	if r.apply {
		if err := release.AwaitNoLeader(ctx, leases, r.namespace, r.wait); err != nil {
			return err
		}
	}
	held, err := release.Held(ctx, core.Nodes())
	switch {
	case err != nil:
		return fmt.Errorf("cannot list the nodes of the cluster at %s. Check that kubectl get nodes works: %w", config.Host, err)
	case len(held) == 0:
		fmt.Fprintln(out, "The bot holds nothing.")
		return nil
	case r.apply:
		return giveBack(ctx, out, core.Nodes(), held)
	}
	for _, node := range held {
		fmt.Fprintf(out, "%s: %s\n", nodeTitle(node), holdsInWords(release.Holds(node)))
	}
	fmt.Fprintln(out, "\nNothing was changed. To give these back, stop the bot and add --apply.")
	return nil
}

func (r *releaseFlags) config() (*rest.Config, error) {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = r.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &clientcmd.ConfigOverrides{CurrentContext: r.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured. Set --kubeconfig or KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig. Correct it, --kubeconfig or --context: %w", err)
	}
	// Requests are made one at a time, which is limit enough.
	config.QPS, config.Timeout = -1, 30*time.Second
	return config, nil
}

// giveBack goes on past a node that fails, so that one refusal strands no other cordon.
func giveBack(ctx context.Context, out io.Writer, nodes corev1client.NodeInterface, held []*corev1.Node) error {
	var failures []error
	for _, node := range held {
		if holds, err := release.GiveBack(ctx, nodes, node); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", node.Name, err))
		} else if len(holds) > 0 {
			fmt.Fprintf(out, "%s: removed %s\n", nodeTitle(node), holdsInWords(holds))
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("some nodes are still held (%d of %d). Check that you may patch nodes, and run this again:\n%w", len(failures), len(held), errors.Join(failures...))
	}
	fmt.Fprintln(out, "\nThe bot holds nothing now.")
	return nil
}

// nodeTitle points out a node that is still down.
func nodeTitle(node *corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return node.Name + " (NotReady)"
		}
	}
	return node.Name
}

func holdsInWords(holds []release.Hold) string {
	words := make([]string, len(holds))
	for i, hold := range holds {
		words[i] = printable(hold.What)
	}
	return strings.Join(words, "; ")
}
