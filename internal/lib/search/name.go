package search

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// namedLength is how many bytes of a text are read for names, and mostNames
	// how many are kept. They bound the memory of a doc and the work of a hop.
	namedLength = 8000
	mostNames   = 64
	// longestTitle is how many of its names identify a title.
	longestTitle = 5
)

// A name is a word written with a capital, or in snake_case.
type name struct {
	term term
	// doubtful marks a word that would have a capital anyway, as the first of a
	// sentence or any German noun, unless another name stands beside it.
	doubtful bool
}

func namesIn(text string, german bool) []name {
	text = norm.NFKC.String(text[:min(len(text), namedLength)])
	var names []name
	opening, afterName := true, false
	for text != "" && len(names) < mostNames {
		run, s := nextRun(text)
		text = text[len(run):]
		if s == separator {
			opening = opening || strings.ContainsAny(run, ".!?\n")
			continue
		}
		t, isName := asName(run)
		if isName {
			paired := afterName && !opening
			if paired {
				names[len(names)-1].doubtful = false
			}
			names = append(names, name{t, (opening || german) && !paired && !looksNamed(run[1:])})
		}
		opening, afterName = false, isName
	}
	return names
}

func looksNamed(run string) bool {
	return strings.ContainsFunc(run, func(r rune) bool { return r == '_' || unicode.IsUpper(r) })
}

func asName(run string) (t term, ok bool) {
	if looksNamed(run) {
		tokenizeWord(run, func(tok token) {
			if tok.class == word && !ok {
				t, ok = tok.term, true
			}
		})
	}
	return t, ok
}

// sureNames returns the names in text that are not doubtful, in order.
func sureNames(text string, t tongue) []term {
	german := t == european && hasUmlaut(text)
	return termsOf(slices.DeleteFunc(namesIn(text, german), func(n name) bool { return n.doubtful }))
}

func termsOf(names []name) []term {
	terms := make([]term, len(names))
	for i, n := range names {
		terms[i] = n.term
	}
	return terms
}

// titleTerms returns the term by which a title is named, if it has one. A
// qualifier, as in "Mercury (planet)", is not part of how people name it.
func titleTerms(title string) []term {
	title, _, _ = strings.Cut(title, " (")
	names := termsOf(namesIn(title, false))
	if len(names) == 0 {
		return nil
	}
	return []term{asTitle(names[:min(len(names), longestTitle)])}
}

// titlesAmong returns the terms of every title that consecutive names could spell.
func titlesAmong(names []term) []term {
	var titles []term
	for from := range names {
		for to := from + 1; to <= min(from+longestTitle, len(names)); to++ {
			titles = append(titles, asTitle(names[from:to]))
		}
	}
	return titles
}

func asTitle(names []term) term {
	t := titleSpace.term("")
	for _, name := range names {
		t = t*fnvPrime ^ name
	}
	return t
}
