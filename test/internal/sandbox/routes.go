package sandbox

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/test/internal/demopage"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

type (
	faultBody struct {
		Node    string `json:"node"`
		Fault   string `json:"fault"`
		CuredBy string `json:"curedBy"`
	}
	stormBody struct {
		Fault string `json:"fault"`
		Count int    `json:"count"`
	}
	stormReply struct {
		Nodes []string `json:"nodes"`
	}
	detectorBody struct {
		Node string `json:"node"`
	}
	clickBody struct {
		User     string `json:"user"`
		TS       string `json:"ts"`
		ActionID string `json:"action_id"`
		Value    string `json:"value"`
		// Home says that the button is on the user's Home tab, and so has no ts.
		Home bool `json:"home"`
	}
	typingBody struct {
		User     string `json:"user"`
		Text     string `json:"text"`
		Channel  string `json:"channel"`
		ThreadTS string `json:"thread_ts"`
		Command  string `json:"command"`
	}
	homeBody struct {
		User string `json:"user"`
	}
	viewBody struct {
		User   string `json:"user"`
		ViewID string `json:"view_id"`
	}
	submitBody struct {
		viewBody
		Text string `json:"text"`
	}
	submitReply struct {
		Errors map[string]string `json:"errors,omitempty"`
	}
	budgetBody struct {
		Node   string `json:"node"`
		Blocks *bool  `json:"blocks"`
	}
	botBody struct {
		Do string `json:"do"`
	}
	outageBody struct {
		Service string `json:"service"`
		Down    *bool  `json:"down"`
	}
	// done is the reply of a route that has nothing to tell.
	done struct{}
)

func (s *Sandbox) routes() http.Handler {
	routes := map[string]http.HandlerFunc{
		"/sandbox/state":      get(s.State),
		"/sandbox/messages":   get(s.Messages),
		"/sandbox/executions": get(s.Executions),
		"/sandbox/views":      get(s.Views),
		"/sandbox/homes":      get(s.Homes),
		"/sandbox/files":      get(s.Files),
		"/sandbox/budget":     post(s.postBudget),
		"/sandbox/fault":      post(s.postFault),
		"/sandbox/storm":      post(s.postStorm),
		"/sandbox/detector":   post(s.postDetector),
		"/sandbox/click":      post(s.postClick),
		"/sandbox/command":    post(s.postCommand),
		"/sandbox/mention":    post(s.postMention),
		"/sandbox/home":       post(s.postHome),
		"/sandbox/submit":     post(s.postSubmit),
		"/sandbox/close":      post(s.postClose),
		"/sandbox/bot":        post(s.postBot),
		"/sandbox/outage":     post(s.postOutage),
	}
	mux := http.NewServeMux()
	for path, handler := range routes {
		mux.Handle(path, handler)
	}
	mux.HandleFunc("/sandbox/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, refuse(http.StatusNotFound, "unknown route %q: use one of %s", r.URL.Path, strings.Join(slices.Sorted(maps.Keys(routes)), ", ")))
	})
	mux.Handle("/", demopage.Handler())
	return mux
}

func (s *Sandbox) postFault(r *http.Request, body faultBody) (done, error) {
	return done{}, s.Fault(r.Context(), body.Node, body.Fault, body.CuredBy)
}

func (s *Sandbox) postStorm(r *http.Request, body stormBody) (stormReply, error) {
	nodes, err := s.Storm(r.Context(), body.Fault, body.Count)
	return stormReply{nodes}, err
}

func (s *Sandbox) postDetector(r *http.Request, body detectorBody) (done, error) {
	return done{}, s.RestartDetector(r.Context(), body.Node)
}

func (s *Sandbox) postClick(r *http.Request, body clickBody) (done, error) {
	if body.Home {
		return done{}, s.ClickHome(r.Context(), body.User, body.ActionID, body.Value)
	}
	return done{}, s.Click(r.Context(), body.User, body.TS, body.ActionID, body.Value)
}

func (s *Sandbox) postCommand(r *http.Request, body typingBody) (fakeslack.Reply, error) {
	return s.SendCommand(r.Context(), fakeslack.Typing(body))
}

func (s *Sandbox) postMention(r *http.Request, body typingBody) (fakeslack.Event, error) {
	return s.Mention(r.Context(), fakeslack.Typing(body))
}

func (s *Sandbox) postHome(r *http.Request, body homeBody) (fakeslack.View, error) {
	return s.Home(r.Context(), body.User)
}

func (s *Sandbox) postSubmit(r *http.Request, body submitBody) (submitReply, error) {
	objections, err := s.Submit(r.Context(), body.User, body.ViewID, body.Text)
	return submitReply{Errors: objections}, err
}

func (s *Sandbox) postClose(_ *http.Request, body viewBody) (done, error) {
	return done{}, s.explainSlackError(s.Slack.CloseView(body.User, body.ViewID))
}

func (s *Sandbox) postBudget(r *http.Request, body budgetBody) (done, error) {
	switch {
	case body.Blocks == nil:
		return done{}, refuseValue("blocks", "", "true", "false")
	case *body.Blocks:
		return done{}, s.BlockDrain(r.Context(), body.Node)
	}
	return done{}, s.UnblockDrain(r.Context(), body.Node)
}

func (s *Sandbox) postBot(r *http.Request, body botBody) (done, error) {
	switch body.Do {
	case "kill":
		s.KillBot()
		return done{}, nil
	case "start":
		return done{}, s.StartBot(r.Context())
	case "wipe":
		return done{}, s.WipeBot()
	}
	return done{}, refuseValue("do", body.Do, "kill", "start", "wipe")
}

func (s *Sandbox) postOutage(_ *http.Request, body outageBody) (done, error) {
	if body.Down == nil {
		return done{}, refuseValue("down", "", "true", "false")
	}
	return done{}, s.SetOutage(body.Service, *body.Down)
}
