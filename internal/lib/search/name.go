package search

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// These bound the memory of a doc and the work of boostNamed.
	nameScanBytes = 8000
	maxNames      = 64
	// maxTitleNames is how many of its names identify a title.
	maxTitleNames = 5
)

// A name is a word written with a capital, or in snake_case.
type name struct {
	term term
	// ambiguous marks a word that would have a capital anyway (the first of a
	// sentence, or a German noun) and has no other name beside it.
	ambiguous bool
}

func namesIn(text string, german bool) []name {
	text = norm.NFKC.String(text[:min(len(text), nameScanBytes)])
	var names []name
	initial, afterName := true, false
	for text != "" && len(names) < maxNames {
		run, s := nextRun(text)
		text = text[len(run):]
		if s == separator {
			initial = initial || strings.ContainsAny(run, ".!?\n")
			continue
		}
		t, isName := asName(run)
		if isName {
			paired := afterName && !initial
			if paired {
				names[len(names)-1].ambiguous = false
			}
			names = append(names, name{t, (initial || german) && !paired && !looksNamed(run[1:])})
		}
		initial, afterName = false, isName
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

// clearNames returns the unambiguous names in text, in order.
func clearNames(text string, lang language) []term {
	german := lang == european && hasUmlaut(text)
	return termsOf(slices.DeleteFunc(namesIn(text, german), func(n name) bool { return n.ambiguous }))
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
	return []term{asTitle(names[:min(len(names), maxTitleNames)])}
}

// titlesAmong returns the terms of every title that consecutive names could spell.
func titlesAmong(names []term) []term {
	var titles []term
	for from := range names {
		for to := from + 1; to <= min(from+maxTitleNames, len(names)); to++ {
			titles = append(titles, asTitle(names[from:to]))
		}
	}
	return titles
}

func asTitle(names []term) term {
	t := titleField.term("")
	for _, name := range names {
		t = t*fnvPrime ^ name
	}
	return t
}
