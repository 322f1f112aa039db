package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// cluster holds the clients, which share one connection.
type cluster struct {
	core           *corev1.CoreV1Client
	apps           *appsv1.AppsV1Client
	authentication *authenticationv1.AuthenticationV1Client
	authorization  *authorizationv1.AuthorizationV1Client
	coordination   *coordinationv1.CoordinationV1Client
	metadata       metadata.Interface
	resources      *v1beta1.Client
}

var errNoCluster = errors.New("no cluster is configured")

func connect(config Config) (*cluster, error) {
	switch {
	case config.ClusterErr != nil && !clientcmd.IsEmptyConfig(config.ClusterErr):
		return nil, config.ClusterErr
	case config.Cluster == nil:
		return nil, errNoCluster
	}
	// The requests are few, and a wait for a turn would count against a deadline.
	unpaced := rest.CopyConfig(config.Cluster)
	unpaced.QPS, unpaced.RateLimiter, unpaced.WarningHandler = -1, nil, rest.NoWarnings{}
	var c cluster
	var errs [7]error
	c.core, errs[0] = corev1.NewForConfig(unpaced)
	c.apps, errs[1] = appsv1.NewForConfig(unpaced)
	c.authentication, errs[2] = authenticationv1.NewForConfig(unpaced)
	c.authorization, errs[3] = authorizationv1.NewForConfig(unpaced)
	c.coordination, errs[4] = coordinationv1.NewForConfig(unpaced)
	c.metadata, errs[5] = metadata.NewForConfig(unpaced)
	c.resources, errs[6] = v1beta1.NewClient(unpaced, config.Namespace)
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return &c, nil
}

// getJSON reads what no typed client of ours does.
func getJSON[T any](ctx context.Context, request *rest.Request) (value T, err error) {
	result := request.SetHeader("Accept", "application/json").Do(ctx)
	body, err := result.Raw()
	if err != nil {
		return value, result.Error()
	}
	return value, json.Unmarshal(body, &value)
}

func (e *exam) apiServer(ctx context.Context) Result {
	if e.ClusterErr != nil {
		return failed("%v", e.ClusterErr).fix("Set --kubeconfig or KUBECONFIG to a file with which kubectl get nodes works")
	}
	info, err := getJSON[version.Info](ctx, e.core.RESTClient().Get().AbsPath("/version"))
	switch {
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return failed("%s refused the credentials", e.Cluster.Host).fix("Log in again, or check the service account's token")
	case err != nil:
		return failed("cannot reach %s: %v", e.Cluster.Host, err).
			fix("Check that the API server is up, that the kubeconfig names the right cluster, and that no NetworkPolicy or proxy is in the way")
	}
	return ok("Kubernetes %s at %s", info.GitVersion, e.Cluster.Host)
}

// unread is the result of a check that could not read what it judges.
func (e *exam) unread(what string, err error) Result {
	if apierrors.IsForbidden(err) {
		return skipped("may not read %s; see rbac", what)
	}
	return failed("cannot read %s: %v", what, err).fix(fmt.Sprintf("Check the API server at %s, and try again", e.Cluster.Host))
}
