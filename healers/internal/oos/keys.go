package oos

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	fetchTimeout = 10 * time.Second
	// renewEarly leaves time for several tries before a temporary key ends.
	renewEarly = 5 * time.Minute
)

// key signs requests. Only a temporary one has a token.
type key struct{ id, secret, token string }

// hide takes the key's secret parts out of what a server said.
func (k key) hide(text string) string {
	for _, part := range []string{k.token, k.secret} {
		if part != "" {
			text = strings.ReplaceAll(text, part, "[redacted]")
		}
	}
	return text
}

// Keys is the one source of a Client's credentials. It is safe for concurrent use.
//
// Alibaba's library only signs. Its own sources take no context, cannot be kept from
// a proxy, fill gaps from the environment and put whole answers into their errors.
type Keys interface {
	// String names the source for people, and holds no secret.
	String() string
	// get never fails as Unclear, since OOS has not been called yet.
	get(ctx context.Context, region string) (key, *Error)
	// replace is told of a key that OOS refused, and reports whether the next one may differ.
	replace(refused key) bool
}

// accessKey is read for each request.
type accessKey func() (id, secret string)

// AccessKey returns the Keys that read gives at the time of each request. Nil gives none.
func AccessKey(read func() (id, secret string)) (Keys, error) {
	if read == nil {
		read = func() (id, secret string) { return "", "" }
	}
	if k := accessKey(read).current(); (k.id == "") != (k.secret == "") {
		return nil, errors.New("half of the cloud credentials is missing: set both " + KeyIDVariable + " and " + SecretVariable + ", or neither")
	}
	return accessKey(read), nil
}

func (accessKey) String() string { return "the access key" }

// current trims, as a Secret made from a file often ends in a newline.
func (read accessKey) current() key {
	id, secret := read()
	return key{id: strings.TrimSpace(id), secret: strings.TrimSpace(secret)}
}

func (read accessKey) get(context.Context, string) (key, *Error) { return read.whole() }

func (read accessKey) whole() (key, *Error) {
	k := read.current()
	if k.id == "" || k.secret == "" {
		return key{}, noKey(Refused, "The bot has no cloud credentials, so it cannot reach OOS",
			"Set "+KeyIDVariable+" and "+SecretVariable+", or choose another source with --cloud-credentials.")
	}
	return k, nil
}

// replace is true for a request that crossed a rotation.
func (read accessKey) replace(refused key) bool { return read.current() != refused }

func noKey(class Class, cause, fix string) *Error {
	return &Error{Class: class, Topic: TopicCredentials, Cause: cause, Fix: fix}
}

// grant is a temporary key as STS and the metadata service write it.
type grant struct {
	AccessKeyID     string `json:"AccessKeyId"`
	AccessKeySecret string
	SecurityToken   string
	Expiration      time.Time
}

// lease is a temporary key and how long it lasts.
type lease struct {
	key
	lasts time.Duration
}

// lease measures by the issuer's clock, so that a wrong one here does no harm.
func (g grant) lease(issuer string, x *exchange) (lease, *Error) {
	if g.AccessKeyID == "" || g.AccessKeySecret == "" || g.SecurityToken == "" || g.Expiration.IsZero() {
		return lease{}, noKey(Retryable, issuer+" gave an answer that holds no credentials", "Check what answers at its address.")
	}
	issued, dated := x.date()
	if !dated {
		issued = time.Now()
	}
	return lease{key{g.AccessKeyID, g.AccessKeySecret, g.SecurityToken}, g.Expiration.Sub(issued)}, nil
}

// issuer gives out the temporary keys of a role.
type issuer interface {
	String() string
	issue(ctx context.Context, region string) (lease, *Error)
}

// session keeps a temporary key, and renews it before it ends.
type session struct {
	issuer
	now      func() time.Time
	renewals singleflight.Group

	mu   sync.Mutex
	key  key
	ends time.Time
}

func (s *session) get(ctx context.Context, region string) (key, *Error) {
	if k, ok := s.lasting(renewEarly); ok {
		return k, nil
	}
	k, failure := s.await(ctx, region)
	if old, ok := s.lasting(callTimeout); failure != nil && ok {
		return old, nil
	}
	return k, failure
}

// lasting returns the key, and whether it has more than that time left.
func (s *session) lasting(d time.Duration) (key, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.key, s.now().Add(d).Before(s.ends)
}

// await shares one renewal among its callers, so none of them may cancel it.
func (s *session) await(ctx context.Context, region string) (key, *Error) {
	type outcome struct {
		key     key
		failure *Error
	}
	done := s.renewals.DoChan(region, func() (any, error) {
		k, failure := s.renew(context.WithoutCancel(ctx), region)
		return outcome{k, failure}, nil
	})
	select {
	case result := <-done:
		renewed := result.Val.(outcome)
		return renewed.key, renewed.failure
	case <-ctx.Done():
		return key{}, noKey(Retryable, "The credentials of "+s.String()+" did not come in time", "Check the bot's network path to the service that issues them.")
	}
}

func (s *session) renew(ctx context.Context, region string) (key, *Error) {
	if k, ok := s.lasting(renewEarly); ok {
		return k, nil // another renewal has just ended
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	granted, failure := s.issue(ctx, region)
	if failure != nil {
		return key{}, failure
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key, s.ends = granted.key, s.now().Add(granted.lasts)
	return s.key, nil
}

func (s *session) replace(refused key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == refused {
		s.ends = time.Time{}
	}
	return true
}
