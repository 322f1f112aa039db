package oos

import (
	"strings"
	"testing"
)

func TestParseProviderID(t *testing.T) {
	for id, want := range map[string]Instance{
		"cn-hangzhou.i-bp1abc":             {"cn-hangzhou", "i-bp1abc"},
		"alicloud://ap-southeast-1.i-t4n9": {"ap-southeast-1", "i-t4n9"},
		"cn-shanghai-finance-1.i-1":        {"cn-shanghai-finance-1", "i-1"},
		"":                                 {},
		"i-bp1abc":                         {},
		"cn-hangzhou.i-":                   {},
		"cn-hangzhou.i-a\n":                {},
		"cn-hangzhou.i-a,i-b":              {},
		"aws:///us-east-1a/i-0abc":         {},
		"cn-x.example.i-a":                 {},
		"cn-x:80/.i-a":                     {},
		"cn-x@host#.i-a":                   {},
	} {
		if got, ok := ParseProviderID(id); got != want || ok != (want != Instance{}) {
			t.Errorf("ParseProviderID(%q) = %v, %t", id, got, ok)
		}
	}
}

func TestTagValue(t *testing.T) {
	for name, want := range map[string]string{
		"restart-ntpd":          "restart-ntpd",
		"fix.example.com":       "fix-example-com",
		"aliyun-agent":          "x-aliyun-agent",
		strings.Repeat("a", 99): strings.Repeat("a", 64),
	} {
		if got := TagValue(name); got != want {
			t.Errorf("TagValue(%q) = %q, want %q", name, got, want)
		}
	}
}
