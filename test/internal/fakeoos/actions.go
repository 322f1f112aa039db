package fakeoos

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const nextTokenPrefix = "from-"

// executionView is an execution on the wire. Parameters is JSON text in the
// answer to StartExecution, but an object in a list.
type executionView[P string | json.RawMessage] struct {
	ExecutionID                             string `json:"ExecutionId"`
	TemplateName, Mode, SafetyCheck         string
	Description, Status, StatusMessage      string
	Outputs, CreateDate, StartDate, EndDate string
	Parameters                              P
	Tags                                    map[string]string
}

func view[P string | json.RawMessage](e *execution) executionView[P] {
	created := e.created.UTC().Format(timeLayout)
	v := executionView[P]{
		ExecutionID:   e.id,
		TemplateName:  e.template,
		Mode:          "Automatic",
		SafetyCheck:   cmp.Or(e.request.Get("SafetyCheck"), "ConfirmEveryHighRiskAction"),
		Description:   e.request.Get("Description"),
		Status:        e.status,
		StatusMessage: e.message,
		Outputs:       cmp.Or(e.outputs, "{}"),
		CreateDate:    created,
		StartDate:     created,
		Parameters:    P(e.request.Get("Parameters")),
		Tags:          e.tags,
	}
	if e.finished() {
		v.EndDate = e.updated.UTC().Format(timeLayout)
	}
	return v
}

func (s *Server) start(query url.Values) (reply, *refusal) {
	template := query.Get("TemplateName")
	parameters, refused := s.parseParameters(template, query.Get("TemplateVersion"), cmp.Or(query.Get("Parameters"), "{}"))
	if refused != nil {
		return reply{}, refused
	}

	token := query.Get("ClientToken")
	if first := s.find(func(e *execution) bool { return token != "" && e.request.Get("ClientToken") == token }); first != nil {
		s.repeats++
		if !s.switches.ignoreTokens {
			first.absorbed++
			return repeat(first, query)
		}
	}

	e := &execution{
		id:         "exec-" + hash(rand.Text())[:20],
		request:    query,
		template:   template,
		parameters: parameters,
		tags:       parseTags(query.Get("Tags")),
		created:    s.config.Now(),
		state:      state{status: statusStarted},
	}
	s.executions = append(s.executions, e)
	if s.ctx.Err() == nil {
		s.running.Go(func() { s.execute(e) })
	}
	return reply{Execution: new(view[string](e))}, nil
}

func repeat(first *execution, query url.Values) (reply, *refusal) {
	if first.request.Encode() != query.Encode() {
		return reply{}, invalid("The ClientToken was used before with other parameters.")
	}
	return reply{Execution: new(view[string](first))}, nil
}

func (s *Server) list(query url.Values) (reply, *refusal) {
	var matches []*execution
	for _, e := range slices.Backward(s.executions) {
		if e.matches(query) && s.config.Now().Sub(e.created) >= s.switches.listingDelay {
			matches = append(matches, e)
		}
	}

	from := 0
	if token := query.Get("NextToken"); token != "" {
		if from = slices.IndexFunc(matches, func(e *execution) bool { return nextTokenPrefix+e.id == token }); from < 0 {
			return reply{}, invalid("The NextToken does not belong to this listing.")
		}
	}
	size, _ := strconv.Atoi(cmp.Or(query.Get("MaxResults"), "50")) // checkQuery has vetted it
	to := min(from+size, len(matches))

	page := reply{Executions: []executionView[json.RawMessage]{}, MaxResults: size, TotalCount: new(len(matches))}
	for _, e := range matches[from:to] {
		item := view[json.RawMessage](e)
		if s.switches.unknownStatus {
			item.Status = "StandIn.Pondering"
		}
		page.Executions = append(page.Executions, item)
	}
	if to < len(matches) {
		page.NextToken = nextTokenPrefix + matches[to].id
	}
	return page, nil
}

func (e *execution) matches(filter url.Values) bool {
	for key, value := range parseTags(filter.Get("Tags")) {
		if e.tags[key] != value {
			return false
		}
	}
	allows := func(name, value string) bool { return !filter.Has(name) || filter.Get(name) == value }
	return allows("ExecutionId", e.id) && allows("Status", e.status) && allows("ResourceId", e.instanceID()) &&
		strings.Contains(e.template, filter.Get("TemplateName"))
}

func (s *Server) cancel(query url.Values) (reply, *refusal) {
	e := s.find(func(e *execution) bool { return e.id == query.Get("ExecutionId") })
	if e == nil || e.finished() {
		return reply{}, invalid("There is no unfinished execution %s.", query.Get("ExecutionId"))
	}
	e.state, e.updated = state{status: statusCancelled, message: "The execution was cancelled."}, s.config.Now()
	return reply{}, nil
}

func (s *Server) find(match func(*execution) bool) *execution {
	if i := slices.IndexFunc(s.executions, match); i >= 0 {
		return s.executions[i]
	}
	return nil
}
