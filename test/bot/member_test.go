package bot_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

var onCall = []string{fakeslack.OnCall}

func (w *workspace) wantMember(id string, maxAge time.Duration, want bot.Member) {
	w.t.Helper()
	got, err := w.bot.Member(w.t.Context(), id, onCall, maxAge)
	must(w.t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", id, diff)
	}
}

func TestMemberTellsAccountsApart(t *testing.T) {
	w := newWorkspace(t)
	w.wantMember("UVIEWER", time.Hour, bot.Member{})
	w.wantMember("UONCALL", time.Hour, bot.Member{Groups: onCall})
	w.wantMember("UROBOT", time.Hour, bot.Member{Bot: true, Groups: onCall})
	w.wantMember("ULEAVER", time.Hour, bot.Member{Deactivated: true, Groups: onCall})
	w.wantMember("UOUTSIDER", time.Hour, bot.Member{Outsider: true})

	w.SetGroup(fakeslack.OnCall)
	w.Deactivate("oncall", true)
	w.wantMember("UONCALL", time.Hour, bot.Member{Groups: onCall})
	w.wantMember("UONCALL", 0, bot.Member{Deactivated: true})
}

func TestDoubtIsAnErrorThatNamesTheFix(t *testing.T) {
	const users, groups = "users.info", "usergroups.users.list"
	for _, test := range []struct{ method, code, want string }{
		{users, "missing_scope", "scope users:read. Add it"},
		{users, "user_not_found", "Copy member ID"},
		{users, "token_revoked", "Bot User OAuth Token"},
		{users, "internal_error", "internal_error. Try again"},
		{users, "", "empty reply"},
		{groups, "missing_scope", "scope usergroups:read. Add it"},
		{groups, "no_such_subteam", "SONCALL could not be read: it is disabled or does not exist"},
		{groups, "plan_upgrade_required", "by user id instead"},
		{groups, "", "empty reply"},
	} {
		t.Run(test.method+" "+test.code, func(t *testing.T) {
			w := newWorkspace(t)
			w.reply(test.method, fmt.Sprintf(`{"ok":false,"error":%q}`, test.code))
			member, err := w.bot.Member(t.Context(), "UONCALL", onCall, 0)
			wantText(t, fmt.Sprint(err), test.want)
			if _, partial := errors.AsType[*bot.GroupError](err); partial != (test.method == groups) || len(member.Groups) > 0 {
				t.Errorf("got %+v with a %T", member, err)
			}
		})
	}
}

func TestABrokenGroupHidesNothingElse(t *testing.T) {
	w := newWorkspace(t)
	got, err := w.bot.Member(t.Context(), "UROBOT", []string{"SGONE", fakeslack.OnCall}, 0)
	if broken, _ := errors.AsType[*bot.GroupError](err); broken == nil || broken.Group != "SGONE" {
		t.Errorf("got %v, want a GroupError for SGONE", err)
	}
	if diff := cmp.Diff(bot.Member{Bot: true, Groups: onCall}, got); diff != "" {
		t.Errorf("the member (-want +got):\n%s", diff)
	}
}

func TestAGroupThatHangsLeavesTheCallerTime(t *testing.T) {
	w := newWorkspace(t)
	w.wantMember("UROBOT", 0, bot.Member{Bot: true, Groups: onCall})
	w.replace("usergroups.users.list", func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	got, err := w.bot.Member(ctx, "UROBOT", []string{"SHANGS"}, time.Hour)
	if _, partial := errors.AsType[*bot.GroupError](err); !partial || !got.Bot || ctx.Err() != nil {
		t.Errorf("got %+v, %v, and the caller's context has %v", got, err, ctx.Err())
	}
}

func TestRetryAfterHoldsForEveryGroup(t *testing.T) {
	w := newWorkspace(t)
	var requests atomic.Int32
	w.replace("usergroups.users.list", func(response http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		response.Header().Set("Retry-After", "600")
		response.WriteHeader(http.StatusTooManyRequests)
	})
	for _, group := range []string{"SONE", "STWO"} {
		_, err := w.bot.Member(t.Context(), "UONCALL", []string{group}, 0)
		wantText(t, fmt.Sprint(err), group, "limit")
	}
	if got := requests.Load(); got != 1 {
		t.Errorf("Slack was asked %d times, want once", got)
	}
}
