package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	fixRival = "Save the rules, uninstall ack-node-repairer, and put in our CRDs with: noderepair crds | kubectl apply --server-side --force-conflicts -f -"
	// rivalName is in the name of ACK's chart, ack-node-repairer, and so in the names or labels of what it installs.
	rivalName    = "node-repairer"
	nameLabel    = "app.kubernetes.io/name"
	ourName      = "noderepair"
	metadataPage = 500
)

var workloadResources = []string{"deployments", "statefulsets"}

// workload is what a Deployment and a StatefulSet have in common.
type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec, Status      struct{ Replicas int }
}

func (c *cluster) workloads(ctx context.Context, resource, namespace, selectorKind, selector string) ([]workload, error) {
	found, err := getJSON[struct{ Items []workload }](ctx, c.apps.RESTClient().Get().Namespace(namespace).Resource(resource).Param(selectorKind, selector))
	return found.Items, err
}

// Rival says why the bot must only observe: ACK's Node Repairer is running, or a CRD has its schema.
// It returns "" if neither is so, and an error if that could not be found out.
func Rival(ctx context.Context, config Config) (string, error) {
	c, err := connect(config)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(config.Timeout, defaultTimeout))
	defer cancel()
	return c.rival(ctx)
}

func (e *exam) noRival(ctx context.Context) Result {
	switch why, err := e.rival(ctx); {
	case err != nil:
		return e.unread("the workloads and the CRDs", err)
	case why != "":
		return failed("%s, so the bot only observes", why).fix(fixRival)
	}
	return ok("not running, and no CRD has its schema")
}

func (c *cluster) rival(ctx context.Context) (string, error) {
	var errs []error
	for _, resource := range workloadResources {
		name, err := c.runningRival(ctx, resource)
		if name != "" {
			return fmt.Sprintf("ACK's Node Repairer is running (%s)", name), nil
		}
		errs = append(errs, err)
	}
	for _, d := range ourDefinitions {
		switch installed, err := c.installed(ctx, d); {
		case err == nil && d.isForeign(installed):
			return fmt.Sprintf("the CRD %s has the schema of ACK's Node Repairer", d.name()), nil
		case !apierrors.IsNotFound(err):
			errs = append(errs, err)
		}
	}
	return "", errors.Join(errs...)
}

// runningRival goes by kube-system alone, or any tenant could stop repairs with a workload's name. Elsewhere the add-on's CRDs give it away.
func (c *cluster) runningRival(ctx context.Context, resource string) (string, error) {
	options := metav1.ListOptions{Limit: metadataPage}
	for {
		page, err := c.metadata.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(metav1.NamespaceSystem).List(ctx, options)
		if err != nil {
			return "", err
		}
		for _, item := range page.Items {
			if !isRival(item.ObjectMeta) {
				continue
			}
			found, err := c.workloads(ctx, resource, item.Namespace, "fieldSelector", "metadata.name="+item.Name)
			if err != nil {
				return "", err
			}
			if len(found) > 0 && found[0].Spec.Replicas+found[0].Status.Replicas > 0 {
				return item.Namespace + "/" + item.Name, nil
			}
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return "", nil
		}
	}
}

// isRival is not misled by our own chart under the old release's name.
func isRival(meta metav1.ObjectMeta) bool {
	names := strings.Join([]string{meta.Name, meta.Labels[nameLabel], meta.Labels["app"], meta.Labels["chart"], meta.Labels["helm.sh/chart"]}, " ")
	return meta.Labels[nameLabel] != ourName && strings.Contains(names, rivalName)
}
