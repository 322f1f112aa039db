// Package redact takes keys, tokens and passwords out of text.
package redact

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	privateKey  = `[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`
	secretName  = `(?:passw(?:or)?d|passphrase|secret|token|credential|signature|(?:api|access|private)[_-]?key|key-data|_pwd|_pass\b|\bauth\b)[\w.-]*`
	secretValue = `(?:\\".*?\\"|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\S+)`
)

// secrets are applied in order. What a pattern's groups match is kept, on either side of the secret.
var secrets = []*regexp.Regexp{
	// A private key, which may have lost either end to a cut.
	regexp.MustCompile(`(?s)-----BEGIN ` + privateKey + `.*?(?:-----END ` + privateKey + `|\z)`),
	regexp.MustCompile(`(?s)\A.*-----END ` + privateKey),
	// A secret that is known by what comes before it.
	regexp.MustCompile(`(://)[^\s/]+(@)`),
	regexp.MustCompile(`(?i)((?:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*).+`),
	regexp.MustCompile(`(?i)(\bbearer[ \t]+)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(?i)(` + secretName + `\\?["']?[ \t]*[:=][ \t]*)` + secretValue),
	regexp.MustCompile(`(?i)(--[\w-]*` + secretName + `[ \t]+)` + secretValue),
	// A secret that is known by its shape.
	regexp.MustCompile(`\b(?:LTAI|STS\.|AKIA|ASIA)[A-Za-z0-9]{12,}`),      // cloud access keys
	regexp.MustCompile(`\b(?:xox[a-z]-|xapp-|gh[a-z]_|glpat-)[\w-]{10,}`), // Slack, GitHub and GitLab tokens
	regexp.MustCompile(`\beyJ[\w-]+\.[\w-]+\.[\w-]*`),                     // a JWT, such as a service account's token
	regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`),                   // a bootstrap token
	regexp.MustCompile(`\bLS0tLS1CRUdJTi[A-Za-z0-9+/=]+`),                 // PEM in base64, as in a kubeconfig
}

var terminalCodes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])`)

// Text returns plain, valid text with the secrets taken out. Invisible
// characters go first, so that none can split a secret from its name.
func Text(text string) string {
	text = terminalCodes.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
	text = strings.Map(visible, strings.ReplaceAll(text, "\r\n", "\n"))
	for _, secret := range secrets {
		text = secret.ReplaceAllString(text, "${1}[redacted]${2}")
	}
	return strings.TrimSpace(text)
}

func visible(r rune) rune {
	switch {
	case r == '\r':
		return '\n'
	case r == '\n', r == '\t', unicode.IsGraphic(r):
		return r
	}
	return -1
}
