package oos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"
)

const (
	metadataAddress = "http://100.100.100.200"
	rolesPath       = "/latest/meta-data/ram/security-credentials/"
	// metadataSwitch is how Alibaba's tools are told to leave that address alone.
	metadataSwitch = "ALIBABA_CLOUD_ECS_METADATA_DISABLED"

	fixMetadataPath = "Run the bot on ECS, and let its pod reach " + metadataAddress + "."
)

var roleName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// ECSRole is the RAM role of the instance that the bot runs on.
type ECSRole struct {
	// An empty Name means the role that the instance has.
	Name string
	// Endpoint is the URL of the metadata service. Empty means that of ECS.
	Endpoint string
}

// Keys returns the role's temporary keys. It contacts nothing.
func (r ECSRole) Keys(now func() time.Time) (Keys, error) {
	switch {
	case r.Endpoint == "" && strings.EqualFold(os.Getenv(metadataSwitch), "true"):
		return nil, errors.New("the ECS RAM role needs the metadata service, which " + metadataSwitch + " forbids: unset that, or choose other credentials")
	case r.Name != "" && !roleName.MatchString(r.Name):
		return nil, fmt.Errorf("the RAM role %.80q is not a role's name: give the name alone, not the ARN", r.Name)
	}
	endpoint, err := parseEndpoint("metadata", cmp.Or(r.Endpoint, metadataAddress), metadataAddress)
	if err != nil {
		return nil, err
	}
	// A proxy would see the key in plain text, and would fetch that of its own machine.
	return &session{now: now, issuer: &metadata{role: r.Name, endpoint: endpoint, http: newHTTPClient(nil)}}, nil
}

type metadata struct {
	role     string
	endpoint *url.URL
	http     *http.Client
}

func (m *metadata) String() string { return strings.TrimSpace("the ECS RAM role " + m.role) }

func (m *metadata) issue(ctx context.Context, _ string) (lease, *Error) {
	pass, failure := m.pass(ctx)
	if failure != nil {
		return lease{}, failure
	}
	role := m.role
	if role == "" {
		listed, failure := m.get(ctx, rolesPath, pass)
		if failure != nil {
			return lease{}, failure
		}
		if role = strings.TrimSpace(string(listed.body)); !roleName.MatchString(role) {
			return lease{}, m.absent()
		}
	}
	x, failure := m.get(ctx, rolesPath+role, pass)
	if failure != nil {
		return lease{}, failure
	}
	var answer grant
	_ = x.decode(&answer) // lease notices what is missing
	return answer.lease("The ECS metadata service", x)
}

// pass returns the header that an instance in hardened mode demands, or none if the service gives none.
func (m *metadata) pass(ctx context.Context) (http.Header, *Error) {
	x, failure := m.ask(ctx, http.MethodPut, "/latest/api/token", http.Header{"X-Aliyun-Ecs-Metadata-Token-Ttl-Seconds": {"60"}})
	if failure != nil || x.status != http.StatusOK {
		return nil, failure
	}
	return http.Header{"X-Aliyun-Ecs-Metadata-Token": {strings.TrimSpace(string(x.body))}}, nil
}

func (m *metadata) get(ctx context.Context, path string, pass http.Header) (*exchange, *Error) {
	x, failure := m.ask(ctx, http.MethodGet, path, pass)
	switch {
	case failure != nil:
		return nil, failure
	case x.status == http.StatusNotFound:
		return nil, m.absent()
	case x.status != http.StatusOK:
		return nil, noKey(Retryable, fmt.Sprintf("The ECS metadata service answered with HTTP status %d", x.status), "Check the metadata options of the instance that runs the bot.")
	}
	return x, nil
}

func (m *metadata) ask(ctx context.Context, method, path string, header http.Header) (*exchange, *Error) {
	x, err := fetch(ctx, m.http, method, m.endpoint.String()+path, header, "")
	if err != nil {
		return nil, noKey(Retryable, "The ECS metadata service cannot be reached", fixMetadataPath)
	}
	return x, nil
}

func (m *metadata) absent() *Error {
	return noKey(Refused, "The instance that runs the bot does not have "+m.String(), "Attach the role to each node that may run the bot, or correct --ram-role.")
}
