// Package version says which build of noderepair is running.
package version

import (
	"runtime/debug"
	"strings"
)

// The linker sets these in `make image` and `make dist`.
var version, commit string

// String returns the version with no leading "v", or "dev" if the build has none.
func String() string { return current().version }

// Commit returns the short git commit, or "" if the build does not record it.
func Commit() string { return current().commit }

type build struct{ version, commit string }

func current() build {
	if version != "" {
		return build{version, commit}
	}
	info, _ := debug.ReadBuildInfo()
	return recorded(info)
}

// recorded reads what `go install` and `go build` leave in a binary.
func recorded(info *debug.BuildInfo) build {
	b := build{version: "dev"}
	if info == nil {
		return b
	}
	if number, isVersion := strings.CutPrefix(info.Main.Version, "v"); isVersion {
		b.version = number
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.commit = setting.Value[:min(12, len(setting.Value))]
		}
	}
	return b
}
