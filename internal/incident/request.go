package incident

import (
	"time"

	"github.com/noderepair/noderepair/approvals"
)

// Request is a repair that a person has asked for.
type Request struct {
	ID        string           `json:"id"`
	Operation string           `json:"operation"`
	By        approvals.Person `json:"by"`
	At        time.Time        `json:"at"`
}
