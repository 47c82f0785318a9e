package tools

import (
	"fmt"
	"regexp"
)

const maxName = 64

var (
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	startsWell   = regexp.MustCompile(`^[A-Za-z_]`)
)

// SafeName returns the nearest name for a tool that every provider accepts, and
// that is not among those taken.
func SafeName(name string, taken map[string]bool) string {
	if name = unsafeInName.ReplaceAllString(name, "_"); !startsWell.MatchString(name) {
		name = "_" + name
	}
	for n, suffix := 2, ""; ; n++ {
		if free := name[:min(len(name), maxName-len(suffix))] + suffix; !taken[free] {
			return free
		}
		suffix = fmt.Sprint("_", n)
	}
}
