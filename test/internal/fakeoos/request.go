package fakeoos

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
)

const (
	apiVersion  = "2019-06-01"
	maxURLBytes = 32 << 10
	maxTags     = 20
)

var (
	tagText     = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)
	reservedTag = regexp.MustCompile(`^(aliyun|acs)`)
	clientToken = regexp.MustCompile(`^[\w-]{1,64}$`)
)

// action is one API call. A parameter that the real service declares but the
// stand-in does not model is left out, and so refused rather than ignored.
type action struct {
	required []string
	optional map[string]validator
	serve    func(*Server, url.Values) (reply, *refusal) // called with the lock held
}

type validator func(value string) bool

func anyText(string) bool { return true }

func oneOf(allowed ...string) validator {
	return func(value string) bool { return slices.Contains(allowed, value) }
}

var actions = map[string]action{
	StartExecution: {
		required: []string{"TemplateName"},
		optional: map[string]validator{
			"TemplateVersion": anyText,
			"Parameters":      anyText,
			"Description":     anyText,
			"Tags":            validTags,
			"ClientToken":     clientToken.MatchString,
			"Mode":            oneOf("Automatic"),
			"LoopMode":        oneOf("Automatic"),
			"SafetyCheck":     oneOf("Skip", "ConfirmEveryHighRiskAction"),
		},
		serve: (*Server).start,
	},
	ListExecutions: {
		optional: map[string]validator{
			"ExecutionId":  anyText,
			"TemplateName": anyText,
			"ResourceId":   anyText,
			"NextToken":    anyText,
			"MaxResults":   regexp.MustCompile(`^([1-9]\d|100)$`).MatchString,
			"Status":       oneOf(statusStarted, statusRunning, statusWaiting, statusSuccess, statusFailed, statusCancelled),
			// Whether OOS wants all of several tags or any of them is not known.
			"Tags": func(text string) bool { return validTags(text) && len(parseTags(text)) == 1 },
		},
		serve: (*Server).list,
	},
	GetTemplate:     {required: []string{"TemplateName"}, serve: (*Server).getTemplate},
	CancelExecution: {required: []string{"ExecutionId"}, serve: (*Server).cancel},
}

// checkEnvelope checks the HTTP side of a request and returns its query.
func checkEnvelope(r *http.Request) (url.Values, *refusal) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/":
		return nil, invalid("Requests must be POST /.")
	case len(r.URL.RequestURI()) > maxURLBytes:
		return nil, invalid("The URL is over %d bytes.", maxURLBytes)
	case err != nil:
		return nil, invalid("The query is malformed: %v.", err)
	case r.ContentLength != 0:
		return nil, invalid("Parameters belong in the query, and the body must be empty.")
	case r.Header.Get("Proxy-Authorization") != "":
		return nil, invalid("The proxy's password was sent to the server.")
	case r.Header.Get("X-Acs-Version") != apiVersion:
		return nil, refuse("InvalidVersion", "Specified parameter Version is not valid.")
	}
	return query, nil
}

func (s *Server) checkQuery(name string, query url.Values) *refusal {
	action, known := actions[name]
	if !known {
		return refuse("InvalidAction.NotFound", "Specified api is not found.")
	}
	for _, parameter := range action.required {
		if query.Get(parameter) == "" {
			return refuse("Missing"+parameter, "%s is mandatory for this action.", parameter)
		}
	}
	for parameter, values := range query {
		valid := action.optional[parameter]
		switch {
		case parameter == "RegionId":
			valid = oneOf(s.config.Region)
		case slices.Contains(action.required, parameter):
			valid = anyText
		case valid == nil:
			return invalid("The parameter %s is not declared, or not modelled.", parameter)
		}
		if len(values) != 1 || !valid(values[0]) {
			return invalid("The parameter %s cannot be %.200q.", parameter, values)
		}
	}
	return nil
}

// parseTags returns nil unless the text is a JSON object of strings.
func parseTags(text string) map[string]string {
	var tags map[string]string
	if json.Unmarshal([]byte(text), &tags) != nil {
		return nil
	}
	return tags
}

func validTags(text string) bool {
	valid := func(word string) bool { return tagText.MatchString(word) && !reservedTag.MatchString(word) }
	tags := parseTags(text)
	for key, value := range tags {
		if !valid(key) || !valid(value) {
			return false
		}
	}
	return tags != nil && len(tags) <= maxTags
}
