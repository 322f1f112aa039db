package fakeoos

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	algorithm    = "ACS3-HMAC-SHA256"
	timeLayout   = "2006-01-02T15:04:05Z"
	maxClockSkew = 15 * time.Minute
)

var authorization = regexp.MustCompile(`^` + algorithm + ` Credential=([^,]+),SignedHeaders=([^,]+),Signature=([0-9a-f]{64})$`)

func (s *Server) authenticate(r *http.Request, query url.Values) *refusal {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return invalid("The Authorization header is missing or is not %s.", algorithm)
	}
	keyID, signedNames, signature := parts[1], parts[2], parts[3]
	headers := headersToSign(r)
	key, known := s.keys[keyID]

	switch {
	case !known:
		return &refusal{http.StatusNotFound, "InvalidAccessKeyId.NotFound", "Specified access key is not found."}
	case signedNames != joinNames(headers):
		return invalid("SignedHeaders must be %s.", joinNames(headers))
	case headers["x-acs-content-sha256"] != hash(""):
		return invalid("x-acs-content-sha256 is not the hash of the body.")
	case !hmac.Equal([]byte(signature), []byte(sign(key.secret, r.Method, query, headers))):
		return refuse("SignatureDoesNotMatch", "Specified signature does not match our calculation.")
	}
	if refused := s.checkToken(key, headers["x-acs-security-token"]); refused != nil {
		return refused
	}
	return s.checkFresh(headers["x-acs-date"], headers["x-acs-signature-nonce"])
}

func (s *Server) checkToken(key key, token string) *refusal {
	switch {
	case token != key.token:
		return refuse("InvalidStsToken", "The security token does not belong to the access key.")
	case token != "" && s.clock().After(key.expires):
		return refuse("ExpiredStsToken", "The security token has expired.")
	}
	return nil
}

// checkFresh refuses a replay, and spends the nonce.
func (s *Server) checkFresh(date, nonce string) *refusal {
	signedAt, err := time.Parse(timeLayout, date)
	switch {
	case err != nil:
		return refuse("InvalidTimeStamp.Format", "Specified time stamp or date value is not well formatted.")
	case s.clock().Sub(signedAt).Abs() > maxClockSkew:
		return refuse("InvalidTimeStamp.Expired", "Specified time stamp or date value is expired.")
	case nonce == "":
		return refuse("MissingSignatureNonce", "SignatureNonce is mandatory for this action.")
	case s.nonces[nonce]:
		return refuse("SignatureNonceUsed", "Specified signature nonce was used already.")
	}
	s.nonces[nonce] = true
	return nil
}

// headersToSign returns, by lower-case name, the headers that a signature must cover.
func headersToSign(r *http.Request) map[string]string {
	headers := map[string]string{"host": r.Host}
	for name, values := range r.Header {
		if name = strings.ToLower(name); name == "content-type" || strings.HasPrefix(name, "x-acs-") {
			headers[name] = strings.TrimSpace(strings.Join(values, ","))
		}
	}
	return headers
}

func sign(secret, method string, query url.Values, headers map[string]string) string {
	// Encode sorts and escapes as the signature needs, but for writing a space as a plus.
	lines := []string{method, "/", strings.ReplaceAll(query.Encode(), "+", "%20")}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lines = append(lines, name+":"+headers[name])
	}
	lines = append(lines, "", joinNames(headers), headers["x-acs-content-sha256"])

	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(algorithm + "\n" + hash(strings.Join(lines, "\n"))))
	return hex.EncodeToString(mac.Sum(nil))
}

func joinNames(headers map[string]string) string {
	return strings.Join(slices.Sorted(maps.Keys(headers)), ";")
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
