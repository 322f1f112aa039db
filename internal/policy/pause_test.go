package policy

import (
	"testing"
	"time"

	"github.com/noderepair/noderepair/approvals"
)

func TestPauseErrsTowardsStopping(t *testing.T) {
	for _, tc := range []struct {
		data map[string]string
		want bool
	}{
		{nil, false},
		{map[string]string{"paused": "False\n"}, false},
		{map[string]string{"paused": "yes"}, true},
		{map[string]string{"paused": "true", "until": "tomorrow"}, true},
		{map[string]string{"paused": "true", "until": now.Format(time.RFC3339)}, false},
		{Pause{On: true, Until: now.Add(time.Second)}.Data(), true},
	} {
		if got := PauseOf(tc.data).At(now).On; got != tc.want {
			t.Errorf("%q: on = %v", tc.data, got)
		}
	}
	want := Pause{On: true, Since: now.UTC(), By: approvals.Person{ID: "U1", Name: "ann"}, Reason: "upgrade"}
	if got := PauseOf(want.Data()); got != want {
		t.Errorf("read back %+v, want %+v", got, want)
	}
}
