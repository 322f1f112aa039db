package main

import (
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type slackApp struct {
	Display  struct{ Name string } `json:"display_information"`
	Features struct {
		Bot struct {
			Name string `json:"display_name"`
		} `json:"bot_user"`
		Commands []struct{ Command string } `json:"slash_commands"`
	}
}

func TestEachClusterGetsItsOwnSlackAppWithinSlacksLimits(t *testing.T) {
	allowed, seen := regexp.MustCompile(`^[a-z0-9._-]{1,31}$`), map[string]bool{}
	for _, cluster := range []string{"prod-hz", "Prod HZ", "杭州", "北京", "a\nb: c", "production-hangzhou-zone-1", "production-hangzhou-zone-2"} {
		out, err := invoke(t, "noderepair", "slack-manifest", "--cluster", cluster)
		if err != nil {
			t.Fatal(err)
		}
		var app slackApp
		if err := yaml.Unmarshal([]byte(out), &app); err != nil {
			t.Fatalf("%q: %v", cluster, err)
		}
		name := app.Display.Name
		if !allowed.MatchString(name) || seen[name] || app.Features.Bot.Name != name || app.Features.Commands[0].Command != "/"+name {
			t.Errorf("%q: got %+v", cluster, app)
		}
		seen[name] = true
	}
	if !seen["noderepair-prod-hz"] {
		t.Errorf("a name that fits was changed: %v", seen)
	}
}

func TestSlackManifestTakesACommand(t *testing.T) {
	out, err := invoke(t, "noderepair", "slack-manifest", "--cluster", "prod", "--command", "hz")
	if err != nil || !strings.Contains(out, "- command: /hz\n") || !strings.Contains(out, "#     command: /hz\n") {
		t.Errorf("got %v and\n%s", err, out)
	}
	for _, args := range [][2]string{{" ", ""}, {"prod", "/Two words"}, {"prod", "/"}, {"prod", strings.Repeat("x", 32)}} {
		if _, err := invoke(t, "noderepair", "slack-manifest", "--cluster", args[0], "--command", args[1]); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
