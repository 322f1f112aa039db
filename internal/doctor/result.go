package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxListed keeps a line readable in a large cluster.
const maxListed = 8

func ok(format string, args ...any) Result      { return resultf(OK, format, args...) }
func warning(format string, args ...any) Result { return resultf(Warning, format, args...) }
func failed(format string, args ...any) Result  { return resultf(Failed, format, args...) }
func skipped(format string, args ...any) Result { return resultf(Skipped, format, args...) }

func resultf(status Status, format string, args ...any) Result {
	return Result{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (r Result) fix(text string) Result {
	r.Fix = text
	return r
}

// about names what the result speaks of.
func (r Result) about(subject string) Result {
	r.Detail = subject + ": " + r.Detail
	return r
}

var causeThenFix = regexp.MustCompile(`(?s)^(.+?)\. (\p{Lu}.*)$`)

// explained takes an error that names its cause in one sentence and its fix in the rest.
func explained(err error) Result {
	if parts := causeThenFix.FindStringSubmatch(err.Error()); parts != nil {
		return failed("%s", parts[1]).fix(strings.TrimSuffix(parts[2], "."))
	}
	return failed("%v", err).fix("Correct that, and run doctor again")
}

// worst joins the results of the gravest status among them, and is allWell if none has anything to say.
func worst(results []Result, allWell Result) Result {
	for _, status := range []Status{Failed, Warning, Skipped} {
		var details, fixes []string
		for _, r := range results {
			if r.Status == status {
				details, fixes = appendNew(details, r.Detail), appendNew(fixes, r.Fix)
			}
		}
		if details != nil {
			return Result{Status: status, Detail: list(details, "; "), Fix: list(fixes, ". ")}
		}
	}
	return allWell
}

func appendNew(texts []string, more ...string) []string {
	for _, text := range more {
		if text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func list(items []string, separator string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, separator)
}

func unjoin(err error) []error {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return []error{err}
	}
	var errs []error
	for _, err := range joined.Unwrap() {
		errs = append(errs, unjoin(err)...)
	}
	return errs
}

// secrets are the values that no result may show. An error can quote a setting, and a secret can be put in the wrong one.
type secrets []string

// shortestSecret keeps a stand-in such as "x" from blotting out half the report.
const shortestSecret = 8

var (
	slackToken  = regexp.MustCompile(`\b(xox[a-z]|xapp)-\w[\w-]*`)
	urlPassword = regexp.MustCompile(`://[^/\s@]+@`)
)

func secretsOf(config Config) secrets {
	all := secrets{config.Slack.BotToken, config.Slack.AppToken}
	if accessKey := config.Cloud.Credentials.AccessKey; accessKey != nil {
		id, secret := accessKey()
		all = append(all, id, secret)
	}
	if config.Cluster != nil {
		all = append(all, config.Cluster.BearerToken, config.Cluster.Password)
	}
	return slices.DeleteFunc(all, func(secret string) bool { return len(secret) < shortestSecret })
}

// scrub also puts the text on one line.
func (s secrets) scrub(text string) string {
	const hidden = "[hidden]"
	text = slackToken.ReplaceAllString(text, hidden)
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return strings.Join(strings.Fields(urlPassword.ReplaceAllString(text, "://")), " ")
}
