package digest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSchedulesAreReadInEveryForm(t *testing.T) {
	for name, tc := range map[string]struct{ values, want []string }{
		"no flag":         {nil, []string{"0 9 * * * UTC"}},
		"an empty value":  {[]string{" ; "}, []string{"0 9 * * * UTC"}},
		"off":             {[]string{"None"}, nil},
		"in full":         {[]string{" 0  9 * * MON-FRI Asia/Shanghai C0123ABCD "}, []string{"0 9 * * mon-fri Asia/Shanghai C0123ABCD"}},
		"zone or channel": {[]string{"0 9,17 * * * CET", "@weekly G0123ABCD"}, []string{"0 9,17 * * * CET", "@weekly UTC G0123ABCD"}},
		"in one value":    {[]string{"@daily; @weekly\n@monthly;"}, []string{"@daily UTC", "@weekly UTC", "@monthly UTC"}},
	} {
		schedules, err := ParseSchedules(tc.values)
		var got []string
		for _, s := range schedules {
			got = append(got, s.String())
		}
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestBadScheduleIsRefusedWithItsFix(t *testing.T) {
	for value, want := range map[string]string{
		"09:00":                   "too few fields. Write five",
		"0 9 * * UTC":             "cannot read the schedule",
		"0 0 9 * * *":             `"*" follows the expression`,
		"0 25 * * *":              "above maximum",
		"0 9 30 2 *":              "never comes round",
		"@every 1h":               "no time of day",
		"TZ=UTC 0 9 * * *":        "goes after the expression",
		"0 9 * * * Shanghai":      "IANA name",
		"0 9 * * * UTC #ops":      "Copy the id",
		"0 9 * * * C0123ABCD UTC": "not a time zone and a channel id",
		"none; @daily":            "Remove one or the other",
		"@daily; @daily UTC":      "given twice",
	} {
		if _, err := ParseSchedules([]string{value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", value, err, want)
		}
	}
}
