package fakeslack

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"
)

// app is what installing the manifest grants.
type app struct {
	scopes  []string
	command string
	events  []string
	tabs    appHome
}

type appHome struct {
	Home     bool `json:"home_tab_enabled"`
	Messages bool `json:"messages_tab_enabled"`
}

type manifest struct {
	Features struct {
		AppHome       appHome `json:"app_home"`
		SlashCommands []struct {
			Command string `json:"command"`
		} `json:"slash_commands"`
	} `json:"features"`
	OAuth struct {
		Scopes struct {
			Bot []string `json:"bot"`
		} `json:"scopes"`
	} `json:"oauth_config"`
	Settings struct {
		SocketMode    bool `json:"socket_mode_enabled"`
		Interactivity struct {
			Enabled bool `json:"is_enabled"`
		} `json:"interactivity"`
		Subscriptions struct {
			Events []string `json:"bot_events"`
		} `json:"event_subscriptions"`
	} `json:"settings"`
}

func parseManifest(text []byte) (app, error) {
	var m manifest
	if err := yaml.Unmarshal(text, &m); err != nil {
		return app{}, fmt.Errorf("reading the Slack manifest: %w", err)
	}
	scopes, commands, events := m.OAuth.Scopes.Bot, m.Features.SlashCommands, m.Settings.Subscriptions.Events
	switch {
	case !m.Settings.SocketMode:
		return app{}, errors.New("the Slack manifest opens no socket: set settings.socket_mode_enabled")
	case !m.Settings.Interactivity.Enabled:
		return app{}, errors.New("the Slack manifest allows no clicks: set settings.interactivity.is_enabled")
	case len(commands) != 1 || !slices.Contains(scopes, "commands"):
		return app{}, errors.New("the Slack manifest needs one entry in features.slash_commands, and the scope commands")
	case slices.Contains(events, appMention) && !slices.Contains(scopes, "app_mentions:read"):
		return app{}, errors.New("the Slack manifest subscribes to app_mention: add the scope app_mentions:read")
	}
	return app{scopes: scopes, command: commands[0].Command, events: events, tabs: m.Features.AppHome}, nil
}
