// Package oos calls Alibaba Cloud OOS, API version 2019-06-01, through
// Alibaba's generic client. It never retries: that is the caller's decision.
package oos

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	openapi "github.com/alibabacloud-go/darabonba-openapi/v2/client"
	"github.com/alibabacloud-go/tea/dara"
	"github.com/aliyun/credentials-go/credentials"
)

const (
	apiVersion   = "2019-06-01"
	domainSuffix = "aliyuncs.com"
	userAgent    = "noderepair"
	callTimeout  = 15 * time.Second
)

// Config sets up a Client.
type Config struct {
	// Endpoint is the URL of OOS. Empty means each region's public one, or with VPC its private one.
	Endpoint string
	VPC      bool
	Keys     Keys
	// Called, if set, is told after each call whether OOS took it.
	Called func(ok bool)
}

// Client is safe for concurrent use.
type Client struct {
	config   Config
	endpoint *url.URL // nil for each region's own
	http     *http.Client
}

// New returns a Client. It contacts nothing.
func New(config Config) (*Client, error) {
	if err := refuseDebugging(); err != nil {
		return nil, err
	}
	endpoint, err := parseEndpoint("OOS", config.Endpoint, "https://oos-vpc.cn-hangzhou.aliyuncs.com")
	if err != nil {
		return nil, err
	}
	return &Client{config: config, endpoint: endpoint, http: newHTTPClient(http.ProxyFromEnvironment)}, nil
}

// Identity names the source of the Client's credentials.
func (c *Client) Identity() string { return c.config.Keys.String() }

// CheckKeys says why the Client cannot sign, as far as that is known without asking anyone.
func (c *Client) CheckKeys() (failure *Error) {
	if read, ok := c.config.Keys.(accessKey); ok {
		_, failure = read.whole()
	}
	return failure
}

func refuseDebugging() error {
	for flag := range strings.SplitSeq(os.Getenv("DEBUG"), ",") {
		if flag == "dara" || flag == "credential" {
			return fmt.Errorf("DEBUG=%s makes Alibaba's client print credentials and scripts: remove %q from DEBUG", flag, flag)
		}
	}
	return nil
}

func parseEndpoint(service, endpoint, example string) (address *url.URL, err error) {
	if endpoint != "" {
		address, err = url.Parse(strings.TrimSuffix(endpoint, "/"))
		if err != nil || !isOrigin(address) {
			return nil, fmt.Errorf("the %s endpoint must be a scheme and a host and nothing more, such as %s", service, example)
		}
	}
	return address, nil
}

func isOrigin(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && *u == url.URL{Scheme: u.Scheme, Host: u.Host}
}

func cloudOrigin(name string) *url.URL {
	return &url.URL{Scheme: "https", Host: name + "." + domainSuffix}
}

func (c *Client) origin(region string) *url.URL {
	switch {
	case c.endpoint != nil:
		return c.endpoint
	case c.config.VPC:
		return cloudOrigin("oos-vpc." + region)
	}
	return cloudOrigin("oos." + region)
}

// call makes one request and decodes the answer into reply.
func (c *Client) call(ctx context.Context, region, action string, query map[string]*string, reply any) *Error {
	return c.callIf(ctx, nil, region, action, query, reply)
}

// callIf is call for a request that maySend can keep from leaving.
func (c *Client) callIf(ctx context.Context, maySend func() bool, region, action string, query map[string]*string, reply any) *Error {
	x := &exchange{client: c.http, maySend: maySend}
	failure := c.attempt(ctx, region, action, query, x)
	if failure == nil && x.decode(reply) != nil {
		failure = unreadable()
	}
	if c.config.Called != nil && !x.withheld.Load() {
		c.config.Called(failure == nil)
	}
	return failure
}

// attempt gets a key, and only then makes the request.
func (c *Client) attempt(ctx context.Context, region, action string, query map[string]*string, x *exchange) *Error {
	k, failure := c.config.Keys.get(ctx, region)
	if failure != nil {
		return failure
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	query["RegionId"] = &region
	failure = classify(action, k, x, send(ctx, c.origin(region), k, action, query, x))
	if failure != nil && failure.Topic == TopicCredentials && c.config.Keys.replace(k) {
		failure.Class = Retryable
	}
	return failure
}

// credential names its type and leaves no field empty, so the library never looks elsewhere.
// It would fill a gap from the environment, and its default chain ends at the node's own role.
func (k key) credential() (credentials.Credential, error) {
	kind := "access_key"
	if k.token != "" {
		kind = "sts"
	}
	return credentials.NewCredential(&credentials.Config{Type: &kind, AccessKeyId: &k.id, AccessKeySecret: &k.secret, SecurityToken: &k.token})
}

// send builds a new Alibaba client each time, because every call writes to it.
func send(ctx context.Context, origin *url.URL, k key, action string, query map[string]*string, x *exchange) error {
	credential, err := k.credential()
	if err != nil {
		return err
	}
	client, err := openapi.NewClient(&openapi.Config{
		Credential: credential,
		Protocol:   new(origin.Scheme),
		Endpoint:   new(origin.Host),
		HttpClient: x,
		UserAgent:  new(userAgent),
		// Otherwise the environment can rewrite the host.
		EndpointSuffix: new(domainSuffix),
		// Otherwise the library sends the proxy's password to OOS. Our own transport still uses the proxy.
		NoProxy: new(origin.Host),
	})
	if err != nil {
		return err
	}
	_, err = client.CallApiWithCtx(ctx, &openapi.Params{
		Action:      &action,
		Version:     new(apiVersion),
		Protocol:    new("HTTPS"),
		Pathname:    new("/"),
		Method:      new(http.MethodPost),
		AuthType:    new("AK"),
		Style:       new("RPC"),
		ReqBodyType: new("formData"),
		BodyType:    new("json"),
	}, &openapi.OpenApiRequest{Query: query}, &dara.RuntimeOptions{})
	return err
}
