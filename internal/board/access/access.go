// Package access says which readers may see an entry. Two fields of an entry, its scope
// and its visible_to, limit that; together they are its walls.
package access

import (
	"regexp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Sees reports whether e is within the reader's scope and visible to its role.
// Nobody sees a private note this way: only its own task does.
func Sees(r bb.Reader, e bb.Entry) bool {
	return InScope(r, e) && OpenTo(e, r.Role) && !PrivateNote(e)
}

// InScope reports whether e is of the reader's scope, or has none and is [Shared] or belongs to the reader's own run.
func InScope(r bb.Reader, e bb.Entry) bool {
	return e.Scope == r.Scope || e.Scope == "" && (Shared(e) || e.Run != 0 && e.Run == r.Run)
}

// Shared reports whether an entry with no scope is meant for every scope. The rest of a run
// is not, nor is an episode of such runs: it may be a customer's message that lacks its scope.
func Shared(e bb.Entry) bool {
	switch {
	case e.Pinned || e.Kind == bb.KindPlaybook:
		return true
	case e.Run == 0:
		return !slices.Contains(e.Tags, TagUnshared) && (!e.System || e.Kind != bb.KindEpisode)
	}
	return e.Key != "" && (e.Kind == bb.KindPassage || !contentKey.MatchString(e.Key))
}

// TagUnshared keeps an entry from being [Shared] once an export and an import have taken it out of its run.
const TagUnshared = "unshared"

// contentKey matches the key that import gives a line which has none. Nobody chose it, so it shares nothing.
var contentKey = regexp.MustCompile(`#[0-9a-f]{16}(-\d+)?$`)

// Recalls reports whether e may stand in the reader's history. That adds to what
// it sees the guidance that people gave to its role in its own scope.
func Recalls(r bb.Reader, e bb.Entry) bool {
	return Sees(r, e) || e.Kind == bb.KindGuidance && e.Scope == r.Scope && OpenTo(e, r.Role)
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

// ItemScope is the scope of a run's item. It has the run's id, to keep out the entries of other runs.
func ItemScope(run bb.EntryID, key string) string { return run.String() + "/" + key }

// ItemOf undoes [ItemScope]. For any other scope, the run is zero.
func ItemOf(scope string) (run bb.EntryID, key string) {
	id, key, found := strings.Cut(scope, "/")
	if !found || run.UnmarshalText([]byte(id)) != nil {
		return 0, ""
	}
	return run, key
}

// RunOf returns an entry's run, or for a passage of an item's document the item's.
func RunOf(e bb.Entry) bb.EntryID {
	if run, _ := ItemOf(e.Scope); e.Run == 0 && e.Kind == bb.KindPassage {
		return run
	}
	return e.Run
}

// Scopes returns the scopes that a reader sees: none, and its own.
func Scopes(r bb.Reader) []string { return slices.Compact([]string{"", r.Scope}) }
