package bot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/slack-go/slack"
)

const maxResponseReply = 4096

var errForeignURL = errors.New("the response URL is not Slack's")

// responder follows no redirect, which could lead away from Slack.
var responder = &http.Client{
	Timeout:       callTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// response is a private answer, in a command's ack or to a response URL.
type response struct {
	ResponseType string        `json:"response_type"`
	Text         string        `json:"text"`
	Blocks       []slack.Block `json:"blocks,omitempty"`
	// ReplaceOriginal must be sent as false, or the answer may overwrite the message that was clicked.
	ReplaceOriginal bool `json:"replace_original"`
}

// response notifies nobody, so its text can say it all for screen readers.
// With its blocks it stays under the 20,480 bytes at which Slack drops an ack.
func (m message) response() response {
	return response{ResponseType: slack.ResponseTypeEphemeral, Text: cmp.Or(fit(m.allText(), maxText), m.text), Blocks: m.blocks}
}

// respond posts to a response URL. Whoever knows that can post as the bot, so no error holds it.
func (b *Bot) respond(ctx context.Context, address string, m message) error {
	body, _ := json.Marshal(m.response()) // it holds only strings, numbers and booleans
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || !isSlack(request.URL, b.config.APIURL) {
		return errForeignURL
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := responder.Do(request)
	if err != nil {
		return fmt.Errorf("the response URL could not be reached: %w", errors.Unwrap(err))
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(io.LimitReader(reply.Body, maxResponseReply))
	if err != nil {
		return fmt.Errorf("the reply from the response URL broke off: %w", err)
	}
	return refusalIn(reply.StatusCode, strings.TrimSpace(string(text)))
}

func isSlack(address *url.URL, apiURL string) bool {
	if api, err := url.Parse(apiURL); err == nil && address.Scheme == api.Scheme && address.Host == api.Host {
		return true
	}
	return address.Scheme == "https" && (strings.HasSuffix(address.Host, ".slack.com") || strings.HasSuffix(address.Host, ".slack-gov.com"))
}

// refusalIn reads a reply that may be JSON or a bare code, and may be a refusal despite its status.
func refusalIn(status int, text string) error {
	var reply slack.SlackResponse
	if json.Unmarshal([]byte(text), &reply) != nil {
		reply = slack.SlackResponse{Ok: text == "ok" || text == "", Error: text}
	}
	switch {
	case reply.Ok && status == http.StatusOK:
		return nil
	case reply.Ok || reply.Error == "" || strings.ContainsAny(reply.Error, " </"):
		return fmt.Errorf("the response URL did not take the answer (HTTP %d)", status)
	}
	return slack.SlackErrorResponse{Err: reply.Error, ResponseMetadata: reply.ResponseMetadata}
}
