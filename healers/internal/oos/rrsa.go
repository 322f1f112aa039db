package oos

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/noderepair/noderepair/healers/internal/redact"
)

const (
	roleVariable      = "ALIBABA_CLOUD_ROLE_ARN"
	providerVariable  = "ALIBABA_CLOUD_OIDC_PROVIDER_ARN"
	tokenFileVariable = "ALIBABA_CLOUD_OIDC_TOKEN_FILE"
)

// RRSA is a RAM role that is assumed with the token of the pod's service account.
type RRSA struct {
	RoleARN, ProviderARN, TokenFile string
	// Endpoint is the URL of STS. Empty means the public one, or with VPC the region's private one.
	Endpoint string
	VPC      bool
}

// Keys returns the role's temporary keys. It contacts nothing.
func (r RRSA) Keys(now func() time.Time) (Keys, error) {
	if r.RoleARN == "" || r.ProviderARN == "" || r.TokenFile == "" {
		return nil, errors.New("RRSA lacks a setting: set all of " + roleVariable + ", " + providerVariable + " and " + tokenFileVariable)
	}
	endpoint, err := parseEndpoint("STS", r.Endpoint, "https://sts.cn-hangzhou.aliyuncs.com")
	if err != nil {
		return nil, err
	}
	return &session{now: now, issuer: &sts{RRSA: r, endpoint: endpoint, http: newHTTPClient(http.ProxyFromEnvironment)}}, nil
}

type sts struct {
	RRSA
	endpoint *url.URL
	http     *http.Client
}

func (s *sts) String() string { return "the RRSA role " + s.RoleARN }

func (s *sts) origin(region string) *url.URL {
	switch {
	case s.endpoint != nil:
		return s.endpoint
	case s.VPC:
		return cloudOrigin("sts-vpc." + region)
	}
	return cloudOrigin("sts")
}

// issue calls AssumeRoleWithOIDC, which is not signed. The token goes in the body, which proxies do not log.
func (s *sts) issue(ctx context.Context, region string) (lease, *Error) {
	file, err := os.ReadFile(s.TokenFile)
	token := strings.TrimSpace(string(file))
	if err != nil || token == "" {
		return lease{}, noKey(Refused, "The OIDC token file is missing, unreadable or empty",
			"Set "+tokenFileVariable+" to the path of the service account's token for the audience sts.aliyuncs.com.")
	}
	query := url.Values{"Action": {"AssumeRoleWithOIDC"}, "Version": {"2015-04-01"}, "Format": {"JSON"}, "Timestamp": {time.Now().UTC().Format(time.RFC3339)}}
	form := url.Values{"RoleArn": {s.RoleARN}, "OIDCProviderArn": {s.ProviderARN}, "OIDCToken": {token}, "RoleSessionName": {userAgent}}
	x, err := fetch(ctx, s.http, http.MethodPost, s.origin(region).String()+"/?"+query.Encode(),
		http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, form.Encode())
	if err != nil {
		return lease{}, noKey(Retryable, "STS cannot be reached"+whyUnreachable(err), "Check the bot's network path to "+s.origin(region).Host+".")
	}

	var answer struct {
		Code        string
		Credentials grant
	}
	_ = x.decode(&answer) // what is missing is noticed below
	if x.status != http.StatusOK {
		return lease{}, s.refused(x.status, answer.Code)
	}
	return answer.Credentials.lease("STS", x)
}

// refused never repeats STS's message, which may quote the token.
func (s *sts) refused(status int, code string) *Error {
	cause := fmt.Sprintf("STS does not let the bot assume %s (%.64s)", s, redact.Text(code))
	switch {
	case status/100 != 4 || code == "":
		return noKey(Retryable, fmt.Sprintf("STS answered with HTTP status %d", status), "Check the health of STS and of any proxy in front of it.")
	case strings.Contains(code, "Throttling"):
		return noKey(Retryable, "STS is throttling the account's requests", "If that lasts, find what else in the account calls STS.")
	case strings.HasPrefix(code, "InvalidTimeStamp"):
		return noKey(Refused, cause, FixClock)
	case strings.Contains(code, "Expired"):
		return noKey(Retryable, cause, "Check that the kubelet on the bot's node is running, as it renews the OIDC token.")
	}
	return noKey(Refused, cause, "Check that RRSA is on for the cluster, that "+roleVariable+" and "+providerVariable+
		" are right, and that the role's trust policy names the bot's namespace and service account.")
}
