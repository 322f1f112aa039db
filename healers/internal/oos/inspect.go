package oos

import (
	"context"
	"time"
)

// Contact is what one harmless request showed.
type Contact struct {
	// Host is the endpoint that was tried.
	Host string
	// Answered is true if OOS itself answered, if only to refuse.
	Answered bool
	// Skew is how far the clock here is ahead of that of OOS. It is nil if OOS did not tell the time.
	Skew    *time.Duration
	Failure *Error
}

// Contact lists the newest executions, to see how OOS answers. Config.Called is not told.
func (c *Client) Contact(ctx context.Context, region string) Contact {
	x := &exchange{client: c.http}
	failure := c.attempt(ctx, region, "ListExecutions", map[string]*string{"MaxResults": new("10")}, x)
	var page struct{ Executions []struct{} }
	if failure == nil && (x.decode(&page) != nil || page.Executions == nil) {
		failure = unreadable()
	}
	contact := Contact{Host: c.origin(region).Host, Answered: failure == nil || x.refusal().Code != "", Failure: failure}
	if theirs, dated := x.date(); dated && contact.Answered {
		contact.Skew = new(time.Since(theirs).Truncate(time.Second))
	}
	return contact
}

// FindTemplate returns nil if OOS has a template of that name. Config.Called is not told.
func (c *Client) FindTemplate(ctx context.Context, region, name string) *Error {
	x := &exchange{client: c.http}
	failure := c.attempt(ctx, region, "GetTemplate", map[string]*string{"TemplateName": &name}, x)
	var reply struct{ Template struct{ TemplateName string } }
	if failure == nil && (x.decode(&reply) != nil || reply.Template.TemplateName == "") {
		return unreadable()
	}
	return failure
}
