package oos

import (
	"bytes"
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

func newHTTPClient(proxy func(*http.Request) (*url.URL, error)) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: proxy, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// exchange carries one request for Alibaba's client and records what happened
// on the wire, since that client's results lose the status and the retry delay.
type exchange struct {
	client *http.Client

	connected atomic.Bool // until then, not a byte of the request has left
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
	response, err := x.Call(request, nil)
	if err != nil {
		return nil, err
	}
	return x, response.Body.Close()
}

// Call implements dara.HttpClient. The transport on offer is new for each
// call and would send even loopback traffic to a proxy, so it is not used.
func (x *exchange) Call(request *http.Request, _ *http.Transport) (*http.Response, error) {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }}
	response, err := x.client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL holds the script
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	x.status, x.header, x.body = response.StatusCode, response.Header, body
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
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
