package fakeoos

import (
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStatuses(t *testing.T) {
	onBench(t, "advance with no output before the end", func(t *testing.T, b bench) {
		id := b.mustStart(commandQuery())
		for _, want := range []string{statusStarted, statusQueued, statusRunning} {
			if got := b.show(id); got.Status != want || got.Outputs != "{}" || got.Parameters[0] != '{' {
				t.Errorf("want %s, got %+v", want, got)
			}
			elapse(time.Second)
		}
		if got := b.show(id); got.Status != statusSuccess || got.EndDate == "" {
			t.Errorf("at the end: %+v", got)
		}
	})
	for after, effects := range map[time.Duration][]Effect{time.Second: nil, 5 * time.Second: {RanCommand, PoweredOff}} {
		onBench(t, "cancel after "+after.String(), func(t *testing.T, b bench) {
			*b.node = stub{takes: time.Minute, code: exitPowerOff}
			id := b.mustStart(commandQuery())
			elapse(after)
			b.call(CancelExecution, url.Values{"ExecutionId": {id}})
			elapse(time.Hour)
			if status := b.show(id).Status; status != statusCancelled || !slices.Equal(b.Effects("i-1"), effects) {
				t.Errorf("%s with effects %q", status, b.Effects("i-1"))
			}
		})
	}
}

func TestEndings(t *testing.T) {
	head, tail := strings.Repeat("h", outputHeadBytes), strings.Repeat("t", maxOutputBytes-outputHeadBytes)
	elsewhere := with(commandQuery(), "Parameters", strings.Replace(commandQuery().Get("Parameters"), "i-1", "i-2", 1))
	for name, test := range map[string]struct {
		node            stub
		query           url.Values
		status, outputs string
		effects         []Effect
	}{
		"output":             {stub{output: "hi"}, commandQuery(), statusSuccess, `{"commandOutputs":["hi"]}`, []Effect{RanCommand}},
		"long output":        {stub{output: head + "middle" + tail}, commandQuery(), statusSuccess, `{"commandOutputs":["` + head + tail + `"]}`, []Effect{RanCommand}},
		"exit 1":             {stub{output: "hi", code: 1}, commandQuery(), statusFailed, "{}", []Effect{RanCommand}},
		"exit 193":           {stub{code: 193}, commandQuery(), statusFailed, "{}", []Effect{RanCommand, PoweredOff}},
		"exit 194":           {stub{code: 194}, commandQuery(), statusFailed, "{}", []Effect{RanCommand, Rebooted}},
		"time-out":           {stub{takes: 11 * time.Minute}, commandQuery(), statusFailed, "{}", []Effect{RanCommand}},
		"agent offline":      {stub{offline: true}, commandQuery(), statusFailed, "{}", nil},
		"unknown instance":   {stub{}, elsewhere, statusSuccess, `{"commandOutputs":[]}`, nil},
		"reboot when hung":   {stub{offline: true}, rebootQuery("Skip"), statusSuccess, `{"instanceIds":["i-1"]}`, []Effect{Rebooted}},
		"reboot unconfirmed": {stub{}, rebootQuery("ConfirmEveryHighRiskAction"), statusWaiting, "{}", nil},
	} {
		onBench(t, name, func(t *testing.T, b bench) {
			*b.node = test.node
			id := b.mustStart(test.query)
			elapse(time.Hour)
			if got := b.show(id); got.Status != test.status || got.Outputs != test.outputs || !slices.Equal(b.Effects("i-1"), test.effects) {
				t.Errorf("%s with outputs %.80s and effects %q", got.Status, got.Outputs, b.Effects("i-1"))
			}
		})
	}
}

func TestClientTokens(t *testing.T) {
	onBench(t, "absorb a repeat, which is still counted", func(t *testing.T, b bench) {
		query := with(commandQuery(), "ClientToken", "once")
		first := b.mustStart(query)
		if b.mustStart(query) != first || len(b.Executions()) != 1 || b.Repeats() != 1 || b.Calls(StartExecution) != 2 {
			t.Errorf("executions %v, %d repeats", b.Executions(), b.Repeats())
		}
		if code := b.call(StartExecution, with(query, "Description", "other")).Code; code != invalidCode {
			t.Errorf("other parameters under the token gave %q", code)
		}
		if b.SetIgnoreTokens(true); b.mustStart(query) == first {
			t.Error("the token was not ignored")
		}
	})
}

func TestListing(t *testing.T) {
	onBench(t, "lags, filters and pages, newest first", func(t *testing.T, b bench) {
		const tags = `{"k":"v"}`
		b.SetListingDelay(time.Minute)
		var want, got []string
		for range 12 {
			b.mustStart(commandQuery())
			want = slices.Insert(want, 0, b.mustStart(with(commandQuery(), "Tags", tags)))
		}
		query := url.Values{"Tags": {tags}, "MaxResults": {"10"}}
		if early := b.call(ListExecutions, query).Executions; early == nil || len(early) > 0 {
			t.Errorf("want an empty list at first, got %#v", early)
		}

		elapse(time.Minute)
		first := b.call(ListExecutions, query)
		second := b.call(ListExecutions, with(query, "NextToken", first.NextToken))
		for _, item := range append(first.Executions, second.Executions...) {
			got = append(got, item.ExecutionID)
		}
		if !slices.Equal(got, want) || len(first.Executions) != 10 || second.NextToken != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestHang(t *testing.T) {
	onBench(t, "lasts until Close", func(t *testing.T, b bench) {
		b.Inject(StartExecution, Hang)
		dropped := make(chan bool, 1)
		go func() {
			defer func() { dropped <- recover() != nil }()
			b.ServeHTTP(httptest.NewRecorder(), signed(unsigned(StartExecution, commandQuery())))
		}()
		if elapse(time.Hour); len(dropped) > 0 {
			t.Error("the request did not hang")
		}
		if b.Close(); !<-dropped || len(b.Executions()) > 0 {
			t.Error("the request was served")
		}
	})
}
