// Package deploy embeds what an install is made from, so that a program can use
// it from any directory.
package deploy

import "embed"

// Chart is the Helm chart. Its files are under "chart/".
//
//go:embed all:chart
var Chart embed.FS

// SlackManifest is the manifest from which the Slack app is created.
//
//go:embed slack-manifest.yaml
var SlackManifest []byte
