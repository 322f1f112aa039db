package chaos

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestASeedFixesTheSchedule(t *testing.T) {
	if diff := cmp.Diff(Plan(7, 5).Rounds, Plan(7, 25).Rounds[:5]); diff != "" {
		t.Errorf("one seed gave two schedules: %s", diff)
	}
	if cmp.Equal(Plan(7, 5).Rounds, Plan(8, 5).Rounds) {
		t.Error("two seeds gave one schedule")
	}
}

func TestEachRoundHasOneKillAndEveryMoveComesUp(t *testing.T) {
	seen := map[Kind]bool{}
	for i, round := range Plan(1, 26).Rounds {
		kills := 0
		for _, m := range append(round.Around, round.Blows...) {
			seen[m.Kind] = true
			if m.Kind == kill || m.Kind == spoilState {
				kills++
			}
		}
		if kills != 1 {
			t.Errorf("round %d has %d kills", i+1, kills)
		}
	}
	playable := map[Kind]bool{}
	for kind := range moves {
		playable[kind] = true
	}
	if diff := cmp.Diff(playable, seen); diff != "" {
		t.Errorf("the moves that can be played, and those that are planned: %s", diff)
	}
}

func TestAnIdleRunHasGaps(t *testing.T) {
	busy := Tally{Kills: 25, Hits: counts{"post-stored": 5}, Executions: counts{"reboot": 3, "restart-ntpd": 9}, Approved: 3, Audited: 90}
	if gaps := busy.Gaps(); len(gaps) > 0 {
		t.Errorf("a busy run has the gaps %q", gaps)
	}
	busy.Executions = counts{"restart-ntpd": 12}
	if diff := cmp.Diff([]string{"reboots: 0, where 25 kills should bring at least 1"}, busy.Gaps()); diff != "" {
		t.Error(diff)
	}
}
