package approvals

import (
	"crypto/sha256"
	"fmt"
)

// Subject is what a yes is given for. The job's name can be used only once,
// so the yes cannot be spent twice.
type Subject struct {
	NodeUID    string
	ProviderID string
	BootID     string
	Job        string
	// Plan is every part of the resolved plan, scripts included.
	Plan []string
}

// Digest changes when any part of the subject does.
func (s Subject) Digest() string {
	// Quoting keeps the boundaries between parts.
	text := fmt.Appendf(nil, "%q %q %q %q %q", s.NodeUID, s.ProviderID, s.BootID, s.Job, s.Plan)
	return fmt.Sprintf("%x", sha256.Sum256(text))
}
