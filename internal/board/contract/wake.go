package contract

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// MayWake reports whether role from, or any role that it wakes in turn, can write a kind that
// wakes role to. Every where is taken to hold sometimes.
func MayWake(r bb.Rules, from, to bb.Role) bool {
	kinds := reachableKinds(r, from)
	return slices.ContainsFunc(to.When, func(kind string) bool { return kinds[kind] })
}
