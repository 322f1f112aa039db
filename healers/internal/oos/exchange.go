package oos

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const maxReplyBytes = 2 << 20

var errTooLarge = errors.New("the answer is too large")

// newHTTPClient speaks only HTTP/1.1, where a connection carries one request at a time. It can
// then be closed to keep a request in, and one that has gone silent ends with its request.
func newHTTPClient(proxy func(*http.Request) (*url.URL, error)) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Client{
		Transport:     &http.Transport{Proxy: proxy, Protocols: &protocols, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// exchange carries one request for Alibaba's client and records what happened
// on the wire, since that client's results lose the status and the retry delay.
type exchange struct {
	client *http.Client
	// maySend, if set, has the last word on whether the request leaves.
	maySend func() bool

	connected atomic.Bool // until then, not a byte of the request has left
	withheld  atomic.Bool // maySend said no
	status    int         // zero unless a whole answer came
	header    http.Header
	body      []byte
}

// fetch makes a request that needs no signature.
func fetch(ctx context.Context, client *http.Client, method, address string, header http.Header, body string) (*exchange, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", userAgent)
	x := &exchange{client: client}
	if err := x.do(request); err != nil {
		return nil, err
	}
	return x, nil
}

// Call implements dara.HttpClient. The transport on offer is new for each call and would send even
// loopback traffic to a proxy, so it is not used. The library's reading of the answer is not used
// either, so it is given an empty one, on whose shape it cannot trip.
func (x *exchange) Call(request *http.Request, _ *http.Transport) (*http.Response, error) {
	if err := x.do(request); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func (x *exchange) do(request *http.Request) error {
	trace := &httptrace.ClientTrace{GotConn: x.admit}
	response, err := x.client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL holds the script
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return err
	case len(body) > maxReplyBytes:
		return errTooLarge
	}
	x.status, x.header, x.body = response.StatusCode, response.Header, body
	return nil
}

// admit is called once the connection is made, just before the request is written to it. net/http
// tries another connection when a kept one turns out to be closed, so a refusal must last.
func (x *exchange) admit(got httptrace.GotConnInfo) {
	if x.withheld.Load() || (x.maySend != nil && !x.maySend()) {
		x.withheld.Store(true)
		_ = got.Conn.Close() // whatever it returns, nothing more can be written
		return
	}
	x.connected.Store(true)
}

func (x *exchange) decode(reply any) error { return json.Unmarshal(x.body, reply) }

// refusal is empty for an answer that is not an error of the API, such as a gateway's page.
func (x *exchange) refusal() (answer struct{ Code, Message string }) {
	_ = x.decode(&answer)
	return answer
}

// date is the time by the server's clock.
func (x *exchange) date() (time.Time, bool) {
	date, err := http.ParseTime(x.header.Get("Date"))
	return date, err == nil
}
