package oos

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/noderepair/noderepair/healers/internal/redact"
)

// The variables in which users give the credentials, for messages that name a fix.
const (
	KeyIDVariable  = "ALIBABA_CLOUD_ACCESS_KEY_ID"
	SecretVariable = "ALIBABA_CLOUD_ACCESS_KEY_SECRET"
)

const (
	fixNetwork = "Check the OOS endpoint and the bot's network path to it."
	fixService = "Check the health of OOS and of any proxy in front of it."
)

// FixClock is the fix for a clock that is off.
const FixClock = "Correct the clock of the machine that runs the bot."

// Topic says which part of the set-up a failure is about.
type Topic string

// The topics.
const (
	TopicCredentials Topic = "credentials"
	TopicClock       Topic = "clock"
	TopicRegion      Topic = "region"
	TopicTemplates   Topic = "templates"
	TopicPermissions Topic = "permissions"
)

// Class says what a failed call may have done.
type Class int

// The classes.
const (
	// Unclear means that the call may have taken effect.
	Unclear Class = iota
	// Retryable means that the call had no effect, and may work later.
	Retryable
	// Refused means that the call had no effect, and will not work until a person changes something.
	Refused
)

// Error is a failed call. Every method of Client returns this type rather than
// error, so that no caller can overlook the class.
type Error struct {
	Class Class
	// Topic is empty if the failure points at no part in particular.
	Topic Topic
	// Cause is a clause that stays the same while the trouble does: it has no request id or port.
	Cause string
	// Fix is a sentence.
	Fix string
	// RetryAfter is how long OOS asked us to stay away, if it did.
	RetryAfter time.Duration
}

// Error returns the cause and the fix as sentences.
func (e *Error) Error() string { return e.Cause + ". " + e.Fix }

func unreadable() *Error {
	return &Error{Class: Unclear, Cause: "OOS gave an answer that cannot be read", Fix: fixNetwork}
}

// classify returns nil for a 200. It is Unclear unless there is proof that nothing happened.
func classify(action string, k key, x *exchange, err error) *Error {
	switch {
	case !x.connected.Load() && x.withheld.Load():
		return &Error{Class: Retryable, Cause: "The bot was held up or lost the lead just before it called OOS", Fix: "Check its log."}
	case !x.connected.Load():
		return &Error{Class: Retryable, Cause: "OOS cannot be reached" + whyUnreachable(err), Fix: fixNetwork}
	case errors.Is(err, errTooLarge):
		return &Error{Class: Unclear, Cause: fmt.Sprintf("OOS gave an answer over the limit of %d MiB", maxReplyBytes>>20), Fix: fixService}
	case x.status == 0:
		return &Error{Class: Unclear, Cause: "OOS did not answer", Fix: fixNetwork}
	case x.status == http.StatusOK:
		return nil
	}

	answer := x.refusal()
	switch {
	case strings.Contains(answer.Code, "Throttling"):
		return throttled(x.header)
	case x.status/100 == 4 && answer.Code != "" && !seenBefore(answer.Code):
		return refused(action, k, answer.Code, answer.Message)
	}
	return &Error{Class: Unclear, Cause: fmt.Sprintf("OOS answered with HTTP status %d", x.status), Fix: fixService}
}

// seenBefore reports whether OOS refused a request as a copy, so that the original may have had its effect.
func seenBefore(code string) bool {
	return code == "SignatureNonceUsed" || strings.HasPrefix(code, "Idempotent")
}

// whyUnreachable returns a clause, or nothing. The error's own words may hold a proxy's password.
func whyUnreachable(err error) string {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "proxyconnect" {
		return ", as the proxy in HTTPS_PROXY does not answer"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return ", as its name does not resolve"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return ", as its TLS certificate is not trusted"
	}
	return ""
}

func throttled(header http.Header) *Error {
	milliseconds, _ := strconv.ParseUint(header.Get("X-Acs-Retry-After"), 10, 32) // absent means no wish
	return &Error{
		Class:      Retryable,
		Cause:      "OOS is throttling the account's requests",
		Fix:        "If that lasts, raise the account's OOS rate limit.",
		RetryAfter: time.Duration(milliseconds) * time.Millisecond,
	}
}

// refused repeats OOS's message only for a code that is new to us: that of a bad signature quotes the request.
func refused(action string, k key, code, message string) *Error {
	var topic Topic
	var cause, fix string
	badID, badSecret := strings.HasPrefix(code, "InvalidAccessKeyId"), code == "SignatureDoesNotMatch"
	switch {
	case k.token != "" && (badID || badSecret || strings.Contains(code, "StsToken") || strings.Contains(code, "SecurityToken")):
		topic, cause, fix = TopicCredentials, "OOS does not accept the role's temporary credentials", "The bot fetches new ones. If that does not help, check that the RAM role still exists."
	case badID:
		topic, cause, fix = TopicCredentials, "OOS does not accept the access key", "Set "+KeyIDVariable+" to an active key."
	case badSecret:
		topic, cause, fix = TopicCredentials, "OOS does not accept the access key's secret", "Set "+SecretVariable+" to the secret of that key."
	case strings.HasPrefix(code, "InvalidTimeStamp"):
		topic, cause, fix = TopicClock, "OOS finds the bot's clock more than 15 minutes off", FixClock
	case strings.Contains(code, "NoPermission"), strings.HasPrefix(code, "Forbidden"):
		topic, cause, fix = TopicPermissions, "OOS denies the bot permission", "Allow oos:"+action+" in the RAM policy of the bot's user or role."
	case strings.HasPrefix(code, "EntityNotExists.Template"):
		topic, cause, fix = TopicTemplates, "OOS does not have the template", "Check its name and version, and that it exists in the node's region and the bot's account."
	default:
		cause, fix = fmt.Sprintf("OOS refuses %s, saying %.200q", action, redact.Text(k.hide(message))), "Look the code up in the OOS error reference."
	}
	return &Error{Class: Refused, Topic: topic, Cause: fmt.Sprintf("%s (%.64s)", cause, strings.Join(strings.Fields(redact.Text(k.hide(code))), " ")), Fix: fix}
}
