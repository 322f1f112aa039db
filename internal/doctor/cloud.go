package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
)

// maxRegions bounds the calls, since each kubelet chooses its own provider id.
const maxRegions = 3

// noJobs makes sure that doctor's Runners write nothing to the cluster.
type noJobs struct{}

func (noJobs) UpdateStatus(context.Context, *v1beta1.NodeJob, metav1.UpdateOptions) (*v1beta1.NodeJob, error) {
	return nil, errors.ErrUnsupported
}

// newRunner drops Called, or a refusal that a check provokes would count as an outage.
func newRunner(config healers.Config) (*healers.Runner, error) {
	config.Jobs, config.Cluster, config.Called = noJobs{}, nil, nil
	return healers.NewRunner(config)
}

// accessKey reports whether an access key is the chosen source, and returns what is set of it.
func (e *exam) accessKey() (chosen bool, id, secret string) {
	credentials := e.Cloud.Credentials
	if credentials.AccessKey != nil {
		id, secret = credentials.AccessKey()
	}
	return cmp.Or(credentials.Source, healers.SourceAccessKey) == healers.SourceAccessKey, id, secret
}

func (e *exam) hasNoCloud() bool {
	chosen, id, secret := e.accessKey()
	return e.Place == Outside && chosen && id == "" && secret == ""
}

// inspectCloud makes all the calls to OOS. The other checks of OOS only report what it found.
func (e *exam) inspectCloud(ctx context.Context) Result {
	switch chosen, id, secret := e.accessKey(); {
	case e.NoCloud:
		return skipped("the install is set to have no cloud credentials, so the bot cannot repair")
	case e.hasNoCloud():
		return skipped("there are no cloud credentials here").fix(e.inPod())
	case chosen && (id == "" || secret == ""):
		return failed("the access key is missing, so the bot cannot repair").
			fix("Set the chart's nodeRepairer.accessKey and nodeRepairer.accessSecret, or choose RRSA or the ECS RAM role with --cloud-credentials")
	}
	runner, err := newRunner(e.Cloud)
	if err != nil {
		return explained(err)
	}
	f := e.fleet.Load()
	if f == nil || len(f.byRegion) == 0 {
		return skipped("needs provider-ids, which name the region")
	}
	var findings []healers.Finding
	regions := slices.Sorted(maps.Keys(f.byRegion))
	for _, region := range regions[:min(len(regions), maxRegions)] {
		findings = append(findings, runner.Inspect(ctx, f.byRegion[region], e.templates()...)...)
	}
	e.findings.Store(&findings)
	return e.finding("credentials")
}

func (e *exam) finding(name string) Result {
	findings := e.findings.Load()
	if findings == nil {
		return skipped("needs %s", credentialsCheck)
	}
	var results []Result
	var details []string
	for _, f := range *findings {
		switch {
		case f.Check != name:
		case f.Err != nil:
			results = append(results, explained(f.Err))
		case f.Skipped:
			results = append(results, skipped("%s", f.Detail))
		default:
			details = appendNew(details, f.Detail)
		}
	}
	return worst(results, ok("%s", strings.Join(details, "; ")))
}

func (e *exam) probe(ctx context.Context) Result {
	if e.hasNoCloud() {
		return failed("there are no cloud credentials here").fix(e.inPod() + " --probe " + e.ProbeNode)
	}
	runner, err := newRunner(e.Cloud)
	if err != nil {
		return explained(err)
	}
	node, err := e.core.Nodes().Get(ctx, e.ProbeNode, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return failed("there is no node %q", e.ProbeNode).fix("List them with kubectl get nodes")
	} else if err != nil {
		return failed("cannot read the node %s: %v", e.ProbeNode, err).fix("Put api-server and rbac right first")
	}
	detail, err := runner.Probe(ctx, node.Spec.ProviderID)
	if err != nil {
		return explained(err).about(node.Name)
	}
	return ok("%s", detail).about(node.Name)
}
