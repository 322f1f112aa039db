package audit

import "testing"

func TestCellsStayText(t *testing.T) {
	for _, cell := range []string{
		"=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "\n=1", "  =1", " \t1x", "\u00a0=1", "\u200b@x", "＝1",
		"0042", "12345678901234567890", "12e345", "12E-3", " 7 ", "1736046000.000100",
	} {
		if got := asText(cell); got != "'"+cell {
			t.Errorf("asText(%q) = %q, want an apostrophe before it", cell, got)
		}
	}
	for cell, want := range map[string]string{
		"": "", "w-1": "w-1", "10.0.0.1": "10.0.0.1", "12e3f": "12e3f", "a=b\nc": "a=b\nc", "节\xff\x1b[2J": "节\ufffd\ufffd[2J",
	} {
		if got := asText(cell); got != want {
			t.Errorf("asText(%q) = %q, want %q", cell, got, want)
		}
	}
}
