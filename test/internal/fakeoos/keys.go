package fakeoos

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"
)

// The requests for a temporary key. Calls, Inject, SetHook and SetDown know them as actions.
const (
	AssumeRoleWithOIDC = "AssumeRoleWithOIDC"
	ReadInstanceRole   = "ReadInstanceRole"
)

const keyLifetime = time.Hour

var sessionName = regexp.MustCompile(`^[\w.@-]{2,64}$`)

// key is an access key. Only a temporary one has a token and an end.
type key struct {
	secret, token string
	expires       time.Time
}

// grant is a temporary key on the wire.
type grant struct {
	AccessKeyID                                string `json:"AccessKeyId"`
	AccessKeySecret, SecurityToken, Expiration string
}

// SetAccessKey makes this key the only one that works, temporary ones included.
func (s *Server) SetAccessKey(id, secret string) {
	s.locked(func() { s.keys = map[string]key{id: {secret: secret}} })
}

func (s *Server) issue() grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, k := "STS."+rand.Text(), key{secret: rand.Text(), token: rand.Text() + "+/=", expires: s.clock().Add(keyLifetime)}
	s.keys[id] = k
	return grant{id, k.secret, k.token, k.expires.UTC().Format(timeLayout)}
}

// withFaults counts the requests for an action, and acts out what is in store for them.
func (s *Server) withFaults(action string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.stamp(w)
		fault, hook := s.arrive(action)
		if hook(Call{Action: action}) || fault == LostReply {
			dropConnection()
		}
		if !s.failEarly(w, r, fault) {
			serve(w, r)
		}
	}
}

// Trust is whom STS lets assume a role.
type Trust struct{ RoleARN, ProviderARN, Token string }

// STS returns a stand-in for STS, whose keys the Server accepts for an hour. Serve it on a loopback listener of its own.
func (s *Server) STS(trust Trust) http.Handler {
	return s.withFaults(AssumeRoleWithOIDC, func(w http.ResponseWriter, r *http.Request) {
		if refused := trust.check(r); refused != nil {
			refused.write(w)
			return
		}
		writeJSON(w, http.StatusOK, reply{Credentials: new(s.issue())})
	})
}

func (t Trust) check(r *http.Request) *refusal {
	query := r.URL.Query()
	_, err := time.Parse(timeLayout, query.Get("Timestamp"))
	query.Del("Timestamp")
	want := url.Values{"Action": {AssumeRoleWithOIDC}, "Version": {"2015-04-01"}, "Format": {"JSON"}}
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/" || err != nil || query.Encode() != want.Encode():
		return invalid("Requests must be POST /?%s, with a Timestamp.", want.Encode())
	case !sessionName.MatchString(r.PostFormValue("RoleSessionName")) || len(r.PostForm) != 4:
		return invalid("The body must have RoleArn, OIDCProviderArn, OIDCToken and RoleSessionName, and no more.")
	case t != Trust{r.PostFormValue("RoleArn"), r.PostFormValue("OIDCProviderArn"), r.PostFormValue("OIDCToken")}:
		// The message quotes the token, so that a client that repeats it is caught.
		return &refusal{http.StatusForbidden, "StandIn.NotTrusted", "The role does not trust " + r.PostFormValue("OIDCToken") + "."}
	}
	return nil
}

// Metadata returns a stand-in for the metadata service, in hardened mode, of an instance
// that has the role. The Server accepts its keys for an hour. Serve it on a loopback listener of its own.
func (s *Server) Metadata(role string) http.Handler {
	const roles = "GET /latest/meta-data/ram/security-credentials/"
	pass := rand.Text()
	guarded := http.NewServeMux()
	guarded.HandleFunc(roles+"{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, role) })
	guarded.Handle(roles+role, s.withFaults(ReadInstanceRole, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(struct { // fails only when the client has gone
			Code string
			grant
		}{"Success", s.issue()})
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seconds, _ := strconv.Atoi(r.Header.Get("X-Aliyun-Ecs-Metadata-Token-Ttl-Seconds"))
		switch {
		case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token" && seconds >= 1 && seconds <= 21600:
			_, _ = io.WriteString(w, pass)
		case r.Header.Get("X-Aliyun-Ecs-Metadata-Token") == pass:
			guarded.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
}
