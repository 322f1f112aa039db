package version

import (
	"runtime/debug"
	"testing"
)

func TestVersionFromBuildInfo(t *testing.T) {
	revision := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}}
	for name, tc := range map[string]struct {
		info *debug.BuildInfo
		want build
	}{
		"go install":    {&debug.BuildInfo{Main: debug.Module{Version: "v1.2.3"}}, build{"1.2.3", ""}},
		"a checkout":    {&debug.BuildInfo{Main: debug.Module{Version: "(devel)"}, Settings: revision}, build{"dev", "0123456789ab"}},
		"no build info": {nil, build{"dev", ""}},
	} {
		if got := recorded(tc.info); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
