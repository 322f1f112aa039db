package fakeslack

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/time/rate"
)

// method is a Web API method. Its handler runs with s.mu held, once everything else here is met.
type method struct {
	token     string
	scope     string
	perMinute float64
	needs     access
	handle    func(*Server, call) (answer, *refusal)
}

// chat.postMessage has Slack's limit for one channel, which here all channels share.
var methods = map[string]method{
	"apps.connections.open":        {AppToken, "", 50, noChannel, (*Server).openConnection},
	"auth.test":                    {BotToken, "", 300, noChannel, (*Server).authTest},
	"chat.getPermalink":            {BotToken, "", 300, seeChannel, (*Server).getPermalink},
	"chat.postEphemeral":           {BotToken, "chat:write", 100, writeChannel, (*Server).postEphemeral},
	"chat.postMessage":             {BotToken, "chat:write", 60, writeChannel, (*Server).postMessage},
	"chat.update":                  {BotToken, "chat:write", 50, writeChannel, (*Server).update},
	"conversations.history":        {BotToken, "channels:history", 50, readChannel, (*Server).history},
	"conversations.info":           {BotToken, "channels:read", 50, seeChannel, (*Server).channelInfo},
	"conversations.open":           {BotToken, "im:write", 50, noChannel, (*Server).openDirect},
	"conversations.replies":        {BotToken, "channels:history", 50, readChannel, (*Server).replies},
	"files.completeUploadExternal": {BotToken, "files:write", 100, noChannel, (*Server).completeUpload},
	"files.getUploadURLExternal":   {BotToken, "files:write", 100, noChannel, (*Server).beginUpload},
	"usergroups.users.list":        {BotToken, "usergroups:read", 20, noChannel, (*Server).groupMembers},
	"users.info":                   {BotToken, "users:read", 100, noChannel, (*Server).userInfo},
	"views.open":                   {BotToken, "", 100, noChannel, (*Server).openModal},
	"views.publish":                {BotToken, "", 100, noChannel, (*Server).publishHome},
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	body := readBody(r)
	if s.serveBroken(w, r, body) {
		return
	}
	result, refused := s.answerCall(r, body)
	w.Header().Set("X-OAuth-Scopes", strings.Join(s.app.scopes, ","))
	switch {
	case refused == nil:
		if written, ok := result.(writeReply); ok {
			s.afterStore(written.stored)
		}
		writeAnswer(w, http.StatusOK, result)
	case refused.retryAfter > 0:
		w.Header().Set("Retry-After", strconv.Itoa(refused.retryAfter))
		writeAnswer(w, http.StatusTooManyRequests, refused)
	default:
		writeAnswer(w, http.StatusOK, refused)
	}
}

func (s *Server) answerCall(r *http.Request, body []byte) (result answer, refused *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, refused := decodeCall(r, body)
	if failure := s.failures[c.method]; refused == nil && failure != nil {
		return nil, failure
	}
	if refused == nil {
		result, refused = s.dispatch(c)
	}
	if refused != nil && s.provoked(c, refused.Error) {
		refused.onDemand = true
	}
	s.violateBy(c.method, refused)
	return result, refused
}

func (s *Server) dispatch(c call) (result answer, refused *refusal) {
	m, known := methods[c.method]
	if !known {
		return nil, refuse("unknown_method")
	}
	if refused = s.authorize(c, m); refused != nil {
		return nil, refused
	}
	if refused = s.throttle(c.method, m.perMinute); refused != nil {
		return nil, refused
	}
	if c.channel, refused = s.openChannel(c.args.Get("channel"), m.needs); refused != nil {
		return nil, refused
	}
	return m.handle(s, c)
}

func (s *Server) authorize(c call, m method) *refusal {
	token := cmp.Or(c.bearer, c.formToken)
	if s.revoked || s.rotated != "" && token == BotToken {
		return refuse("token_revoked")
	} else if s.rotated != "" && token == s.rotated {
		token = BotToken
	}
	switch {
	case token == "":
		return refuse("not_authed")
	case token != BotToken && token != AppToken:
		return refuse("invalid_auth")
	case token != m.token:
		return refuse("not_allowed_token_type")
	case token == AppToken && c.bearer == "":
		return refuse("invalid_auth", "the app-level token must be in the Authorization header")
	}
	return s.requireScope(m.scope)
}

// RotateBotToken has the Web API take that token in place of BotToken, or with "" BotToken again.
func (s *Server) RotateBotToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rotated = token
}

func (s *Server) requireScope(scope string) *refusal {
	if scope == "" || slices.Contains(s.app.scopes, scope) {
		return nil
	}
	refused := refuse("missing_scope", "the manifest does not grant "+scope)
	refused.Needed, refused.Provided = scope, strings.Join(s.app.scopes, ",")
	return refused
}

func (s *Server) throttle(method string, perMinute float64) *refusal {
	perSecond := perMinute / 60
	if s.limiters[method] == nil {
		s.limiters[method] = rate.NewLimiter(rate.Limit(perSecond), s.config.Burst)
	}
	limiter, now := s.limiters[method], s.config.Now()
	if limiter.AllowN(now, 1) {
		return nil
	}
	refused := refuse("ratelimited")
	refused.retryAfter = int(math.Ceil((1 - limiter.TokensAt(now)) / perSecond))
	return refused
}

func (*Server) authTest(call) (answer, *refusal) {
	return struct {
		reply
		URL    string `json:"url"`
		Team   string `json:"team"`
		TeamID string `json:"team_id"`
		User   string `json:"user"`
		UserID string `json:"user_id"`
		BotID  string `json:"bot_id"`
	}{accepted, workspaceURL, teamDomain, TeamID, "noderepair", BotUserID, BotID}, nil
}

func (*Server) channelInfo(c call) (answer, *refusal) {
	return struct {
		reply
		Channel Conversation `json:"channel"`
	}{accepted, c.channel}, nil
}
