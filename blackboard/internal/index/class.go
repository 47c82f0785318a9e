package index

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// The entries of one class and scope are seen by the same readers. A search reads only those that its reader
// may, so not even a word count can leak through the ranking. A class is these marks, the kind, and visible_to.
const (
	systemMark   = "s"
	inRunMark    = "r"
	unsharedMark = "u"
	postMark     = "p"

	classSeparator = "\x00" // which no name has
)

func isUnshared(e bb.Entry) bool { return e.Scope == "" && !access.Shared(e) }

// isPost reports whether somebody posted e outside any run, as a message and not as part of a file.
// What is imported always has a key.
func isPost(e bb.Entry) bool {
	return e.Run == 0 && !e.System && e.Kind != bb.KindPassage && (e.Source == "" || e.Key == "")
}

func classOf(e bb.Entry) string {
	mark := func(mark string, applies bool) string {
		if applies {
			return mark
		}
		return ""
	}
	marks := mark(systemMark, e.System) + mark(inRunMark, e.Run != 0) + mark(unsharedMark, isUnshared(e)) + mark(postMark, isPost(e))
	return strings.Join(append([]string{marks, e.Kind}, e.VisibleTo...), classSeparator)
}

func hasMark(class, mark string) bool {
	marks, _, _ := strings.Cut(class, classSeparator)
	return strings.Contains(marks, mark)
}

// someRun stands for the run of a sample, since a class mixes runs.
const someRun = ^bb.EntryID(0)

// sampleOf returns an entry that has the walls and the kind of all those of a class and scope.
func sampleOf(class, scope string) bb.Entry {
	parts := strings.Split(class, classSeparator)
	e := bb.Entry{Kind: parts[1], Scope: scope, VisibleTo: parts[2:], System: hasMark(class, systemMark)}
	if hasMark(class, inRunMark) {
		e.Run = someRun
	}
	if hasMark(class, unsharedMark) {
		e.Tags = []string{access.TagUnshared}
	} else {
		e.Pinned = true // which shares it
	}
	return e
}

// selection returns the entries of the given kinds and scopes whose sample admits accepts. With no kinds it takes all
// but system entries. With no scopes it takes all, and the samples have none.
func (x *index) selection(scopes, kinds []string, admits func(sample bb.Entry) bool) (docs search.Selection) {
	acceptIn := func(scope string) func(string) bool {
		return func(class string) bool {
			e := sampleOf(class, scope)
			return (slices.Contains(kinds, e.Kind) || len(kinds) == 0 && !e.System) && admits(e)
		}
	}
	if scopes == nil {
		return x.docs.Select(acceptIn(""))
	}
	for _, scope := range scopes {
		docs = append(docs, x.docs.SelectIn(scope, acceptIn(scope))...)
	}
	return docs
}
