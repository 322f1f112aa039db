// Package oos calls Alibaba Cloud OOS, API version 2019-06-01, through
// Alibaba's generic client. It never retries: that is the caller's decision.
package oos

import (
	"context"
	"encoding/json"
	"errors"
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
	callTimeout  = 15 * time.Second
)

// Client is safe for concurrent use.
type Client struct {
	endpoint   *url.URL // nil for each region's public endpoint
	credential credentials.Credential
	http       *http.Client
	// Called, if set, is told after each call whether OOS took it.
	Called func(ok bool)
}

// New returns a Client. An empty endpoint means https://oos.REGION.aliyuncs.com.
// With neither a key id nor a secret, the Client has no credentials and sends nothing.
func New(endpoint, accessKeyID, accessKeySecret string) (*Client, error) {
	if err := refuseDebugging(); err != nil {
		return nil, err
	}
	address, err := parseEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	// A Secret made from a file often ends in a newline.
	credential, err := staticCredential(strings.TrimSpace(accessKeyID), strings.TrimSpace(accessKeySecret))
	if err != nil {
		return nil, err
	}
	return &Client{endpoint: address, credential: credential, http: newHTTPClient()}, nil
}

// HasCredentials reports whether the Client can sign a request.
func (c *Client) HasCredentials() bool { return c.credential != nil }

func refuseDebugging() error {
	for flag := range strings.SplitSeq(os.Getenv("DEBUG"), ",") {
		if flag == "dara" || flag == "credential" {
			return fmt.Errorf("DEBUG=%s makes Alibaba's client print credentials and scripts: remove %q from DEBUG", flag, flag)
		}
	}
	return nil
}

func parseEndpoint(endpoint string) (address *url.URL, err error) {
	if endpoint != "" {
		address, err = url.Parse(strings.TrimSuffix(endpoint, "/"))
		if err != nil || !isOrigin(address) {
			return nil, errors.New("the OOS endpoint must be a scheme and a host and nothing more, such as https://oos-vpc.cn-hangzhou.aliyuncs.com")
		}
	}
	return address, nil
}

func isOrigin(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && *u == url.URL{Scheme: u.Scheme, Host: u.Host}
}

// staticCredential never lets the library look elsewhere. It would fill an empty
// field from the environment, and its default chain ends at the node's own role.
func staticCredential(id, secret string) (credential credentials.Credential, err error) {
	switch {
	case id != "" && secret != "":
		credential, err = credentials.NewCredential(&credentials.Config{Type: new("access_key"), AccessKeyId: &id, AccessKeySecret: &secret})
	case id != "" || secret != "":
		err = errors.New("half of the cloud credentials is missing: set both " + KeyIDVariable + " and " + SecretVariable + ", or neither")
	}
	return credential, err
}

func (c *Client) origin(region string) *url.URL {
	if c.endpoint != nil {
		return c.endpoint
	}
	return &url.URL{Scheme: "https", Host: "oos." + region + "." + domainSuffix}
}

// call makes one request and decodes the answer into reply.
func (c *Client) call(ctx context.Context, region, action string, query map[string]*string, reply any) *Error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	x := &exchange{client: c.http}
	query["RegionId"] = &region
	err := c.send(ctx, c.origin(region), action, query, x)
	failure := classify(action, x, err)
	if failure == nil && json.Unmarshal(x.body, reply) != nil {
		failure = unreadable()
	}
	if c.Called != nil {
		c.Called(failure == nil)
	}
	return failure
}

// send builds a new Alibaba client each time, because every call writes to it.
func (c *Client) send(ctx context.Context, origin *url.URL, action string, query map[string]*string, x *exchange) error {
	client, err := openapi.NewClient(&openapi.Config{
		Credential: c.credential,
		Protocol:   new(origin.Scheme),
		Endpoint:   new(origin.Host),
		HttpClient: x,
		UserAgent:  new("noderepair"),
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
