package oos

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
)

const maxTagBytes = 64

// plausibleID is any short word. An id goes into a job's status and messages as it is.
var plausibleID = regexp.MustCompile(`^[!-~]{1,128}$`)

// Status is how far an execution has got. Any value but the three below is unfinished.
type Status string

// The final statuses.
const (
	Success   Status = "Success"
	Failed    Status = "Failed"
	Cancelled Status = "Cancelled"
)

// Execution is one run of an OOS template.
type Execution struct {
	ID     string `json:"ExecutionId"`
	Status Status
	// StatusMessage is for people. Its wording is not documented.
	StatusMessage string
	// Outputs is JSON text.
	Outputs string
	Tags    map[string]string
}

// Finished reports whether the status is a final one.
func (e *Execution) Finished() bool {
	return e.Status == Success || e.Status == Failed || e.Status == Cancelled
}

// Request is one run of a template.
type Request struct {
	Region      string
	Template    Template
	ClientToken string
	Tags        map[string]string
	Description string
	// MaySend, if set, is asked when the key has been fetched and the connection
	// made. If it says no, nothing is sent and the failure is Retryable.
	MaySend func() bool
}

// Start calls StartExecution, once, and returns the execution's id.
func (c *Client) Start(ctx context.Context, request Request) (string, *Error) {
	query := map[string]*string{
		"TemplateName": &request.Template.Name,
		"Parameters":   &request.Template.Parameters,
		"Mode":         new("Automatic"),
		"SafetyCheck":  new("Skip"), // the default parks risky steps until someone confirms them in the console
		"ClientToken":  &request.ClientToken,
		"Description":  &request.Description,
		"Tags":         new(jsonText(request.Tags)),
	}
	if request.Template.Version != "" {
		query["TemplateVersion"] = &request.Template.Version
	}
	var reply struct{ Execution Execution }
	failure := c.callIf(ctx, request.MaySend, request.Region, "StartExecution", query, &reply)
	switch {
	case failure != nil:
		return "", failure
	case !plausibleID.MatchString(reply.Execution.ID):
		return "", unreadable()
	}
	return reply.Execution.ID, nil
}

// FindByID returns the execution, or nil if OOS does not list it.
func (c *Client) FindByID(ctx context.Context, region, id string) (*Execution, *Error) {
	return c.oldest(ctx, region, map[string]*string{"ExecutionId": &id},
		func(e Execution) bool { return e.ID == id })
}

// FindByTag returns the oldest execution with the tag, or nil if OOS lists none.
func (c *Client) FindByTag(ctx context.Context, region, key, value string) (*Execution, *Error) {
	return c.oldest(ctx, region, map[string]*string{"Tags": new(jsonText(map[string]string{key: value}))},
		func(e Execution) bool { return e.Tags[key] == value })
}

// oldest pages through ListExecutions, which is newest first. It does not trust
// the filter: to adopt another execution would be to report its result as ours.
func (c *Client) oldest(ctx context.Context, region string, query map[string]*string, match func(Execution) bool) (*Execution, *Error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	var found *Execution
	query["MaxResults"] = new("10")
	for {
		var page struct {
			Executions []Execution
			NextToken  string
		}
		if failure := c.call(ctx, region, "ListExecutions", query, &page); failure != nil {
			return nil, failure
		}
		if page.Executions == nil {
			return nil, unreadable()
		}
		for _, execution := range page.Executions {
			if match(execution) {
				found = &execution
			}
		}
		if found != nil && !plausibleID.MatchString(found.ID) {
			return nil, unreadable()
		}
		if page.NextToken == "" {
			return found, nil
		}
		query["NextToken"] = &page.NextToken
	}
}

// jsonText makes one parameter of a value. Alibaba's helper would flatten it into many.
func jsonText[T commandParameters | rebootParameters | map[string]string](value T) string {
	text, _ := json.Marshal(value) // these types always marshal
	return string(text)
}

var unsafeInTag = regexp.MustCompile(`[^a-z0-9-]`)

// TagValue returns the nearest thing to a Kubernetes name that is safe as a tag's value.
func TagValue(name string) string {
	value := unsafeInTag.ReplaceAllString(name, "-")
	if value == "" || strings.HasPrefix(value, "aliyun") || strings.HasPrefix(value, "acs") {
		value = "x-" + value
	}
	return value[:min(len(value), maxTagBytes)]
}
