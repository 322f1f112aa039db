package diagnosis

import (
	"strings"
	"testing"
	"time"
)

func FuzzReadProbe(f *testing.F) {
	f.Add("check disk-full bad: 99% used\ncheck clock-unsynced ok\n")
	f.Add("Jan 1 app: check kernel-deadlock bad")
	f.Add("check disk-full bad\r\n\ncheck no-such-cause bad: \xff")

	f.Fuzz(func(t *testing.T, logs string) {
		events := ReadProbe(logs).Events(time.Time{})
		if len(events) > strings.Count(logs, "\n")+1 {
			t.Errorf("%d events, which is more than there are lines", len(events))
		}
		for _, e := range events {
			if !strings.HasPrefix(e.Message, "check ") || strings.Contains(e.Message, "\n") || !strings.Contains(logs, e.Message) {
				t.Errorf("the event %q is not a check line of the output", e.Message)
			}
		}

		// Whatever the quoted logs say, the script's own checks come last and alone count.
		probe := ReadProbe(logs + "\n== checks\ncheck disk-full ok\n")
		for _, cause := range Causes() {
			if bad, checked := probe.Verdict(cause); bad || checked != (cause == "disk-full") {
				t.Errorf("the logs made %s bad=%t, checked=%t", cause, bad, checked)
			}
		}
	})
}
