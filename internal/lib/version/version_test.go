package version

import (
	"runtime/debug"
	"testing"
)

func TestVersionIsChilpansOwn(t *testing.T) {
	host := debug.Module{Path: "example.com/host", Version: "v9.0.0"}
	clone := &debug.Module{Path: "../chilpan", Version: "(devel)"}
	for name, c := range map[string]struct {
		info debug.BuildInfo
		want string
	}{
		"tagged":       {debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.0"}}, "v1.2.0"},
		"not recorded": {debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}, "devel"},
		"as a library": {debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: module, Version: "v1.2.0"}}}, "v1.2.0"},
		"replaced":     {debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: module, Version: "v0.0.0", Replace: clone}}}, "devel"},
	} {
		if got := in(&c.info); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
