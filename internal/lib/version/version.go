// Package version says which Chilpan a program was built from.
package version

import "runtime/debug"

const module = "github.com/chilpan/chilpan"

// String is what Go recorded of the source: a tag, or a pseudo-version that ends in
// the commit, with "+dirty" after changes. Where it recorded nothing, it is "devel".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return in(info)
	}
	return "devel"
}

// in looks among the dependencies too, since the program may be somebody else's.
func in(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path != module {
			continue
		}
		if m.Replace != nil {
			m = m.Replace
		}
		if m.Version != "" && m.Version != "(devel)" {
			return m.Version
		}
	}
	return "devel"
}
