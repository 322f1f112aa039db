package chaos

import (
	"testing"
	"time"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/judge"
)

func TestTheLedgerMissesWhatIsNotOnFile(t *testing.T) {
	now := time.Now()
	click := judge.Click{User: "approver", ActionID: "approve", Value: "inc-1/ask-1", Sent: now}
	vote := audit.Record{At: now, Kind: audit.Vote, UserName: "approver", Incident: "inc-1", Action: "approve"}
	elsewhere := vote
	elsewhere.Incident = "inc-2"
	refusal := func(user string) []fakeslack.Message {
		return []fakeslack.Message{{User: user, TS: slackTime(now.Add(time.Second))}}
	}
	for name, tc := range map[string]struct {
		owed     debts
		trail    []audit.Record
		messages []fakeslack.Message
		missing  int
	}{
		"all on file":             {debts{[]audit.Record{vote}, []judge.Click{click}}, []audit.Record{vote}, nil, 0},
		"both lost":               {debts{[]audit.Record{vote}, []judge.Click{click}}, []audit.Record{elsewhere}, nil, 2},
		"one of two clicks lost":  {debts{clicks: []judge.Click{click, click}}, []audit.Record{vote}, nil, 1},
		"the clicker was refused": {debts{clicks: []judge.Click{click}}, nil, refusal("approver"), 0},
		"another was refused":     {debts{clicks: []judge.Click{click}}, nil, refusal("viewer"), 1},
	} {
		if missing := tc.owed.missingFrom(tc.trail, tc.messages); len(missing) != tc.missing {
			t.Errorf("%s: missing %q, want %d", name, missing, tc.missing)
		}
	}
}
