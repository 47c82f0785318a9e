// Package access says which readers may see an entry. Two fields of an entry, its scope
// and its visible_to, limit that; together they are its walls.
package access

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Sees reports whether e is within the reader's scope and visible to its role.
// Nobody sees a private note this way: only its own task does.
func Sees(r bb.Reader, e bb.Entry) bool {
	return (e.Scope == "" || e.Scope == r.Scope) && OpenTo(e, r.Role) && !PrivateNote(e)
}

// OpenTo reports whether e's visible_to admits role.
func OpenTo(e bb.Entry, role string) bool {
	return len(e.VisibleTo) == 0 || slices.Contains(e.VisibleTo, role)
}

// PrivateNote reports whether e is for one task alone. A digest may sum up inputs from
// behind several walls, and a person's guidance quotes why the task escalated.
func PrivateNote(e bb.Entry) bool {
	return e.System && (e.Kind == bb.KindDigest || e.Kind == bb.KindGuidance)
}

// MayQuote reports whether e can repeat source without a leak: everyone who sees e also sees source.
func MayQuote(e, source bb.Entry) bool {
	shutOut := func(role string) bool { return !OpenTo(source, role) }
	open := len(source.VisibleTo) == 0 || len(e.VisibleTo) > 0 && !slices.ContainsFunc(e.VisibleTo, shutOut)
	return open && (source.Scope == "" || source.Scope == e.Scope)
}

// SameWalls reports whether exactly the same readers see both entries.
func SameWalls(a, b bb.Entry) bool { return MayQuote(a, b) && MayQuote(b, a) }

// Scopes returns the scopes that a reader sees: none, and its own.
func Scopes(r bb.Reader) []string { return slices.Compact([]string{"", r.Scope}) }
