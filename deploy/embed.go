// Package deploy embeds what an install is made from, so that a program can use
// it from any directory.
package deploy

import (
	"embed"
	"io/fs"
)

// Chart is the Helm chart. Its files are under "chart/".
//
//go:embed all:chart
var Chart embed.FS

// SlackManifest is the manifest from which the Slack app is created.
//
//go:embed slack-manifest.yaml
var SlackManifest []byte

// CRDs returns the chart's CustomResourceDefinitions: one YAML document each, in order of name.
func CRDs() [][]byte {
	paths, _ := fs.Glob(Chart, "chart/crds/*.yaml") // the pattern is well formed
	documents := make([][]byte, len(paths))
	for i, path := range paths {
		documents[i], _ = Chart.ReadFile(path) // an embedded file can always be read
	}
	return documents
}
