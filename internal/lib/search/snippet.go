package search

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// snippetLength is how many characters a snippet has, before it is cut between words.
const snippetLength = 240

// Snippet returns the part of text that holds most of the query's words, or else its start. Its strings are
// plain and matched text in turn, starting with plain, so there is only one if nothing matches. An ellipsis marks
// a cut. It takes time linear in the length of text.
func Snippet(text, query string) []string {
	found := occurrences(text, textTerms(countTerms(query)))
	best := densest(found)
	from, to := surroundings(text, best)
	parts, at := []string{}, from
	for _, o := range found {
		start, end := max(o.start, at), min(o.end, to)
		switch {
		case start >= end:
			continue
		case start == at && len(parts) > 0:
			parts[len(parts)-1] += text[start:end]
		default:
			parts = append(parts, text[at:start], text[start:end])
		}
		at = end
	}
	parts = append(parts, text[at:to])
	if from > 0 {
		parts[0] = "…" + parts[0]
	}
	if to < len(text) {
		parts[len(parts)-1] += "…"
	}
	return parts
}

// An occurrence is where a text has a term of a query.
type occurrence struct {
	term       term
	start, end int // in bytes
	position   int // of its start, in characters
}

// occurrences returns them in order. Each is a whole word or, where words have no spaces between them, an n-gram.
func occurrences(text string, wanted *wantedTerms) (found []occurrence) {
	counted, position := 0, 0
	add := func(t term, start, end int) {
		counted, position = start, position+utf8.RuneCountInString(text[counted:start])
		found = append(found, occurrence{t, start, end, position})
	}
	isEuropean := languageOf(text) == european
	for at := 0; at < len(text); {
		run, s := nextRun(text[at:])
		switch s {
		case spaced, hangul:
			if t := matchingTerm(run, wanted, isEuropean); t != 0 {
				add(t, at, at+len(run))
			}
		case han, thai:
			const longestGram = 4
			letters := split(run)
			for i := range letters.len() {
				for n := 1; n <= longestGram && i+n <= letters.len(); n++ {
					if t := wordField.term(letters.slice(i, i+n)); wanted.get(t).votes > 0 {
						add(t, at+letters.bounds[i], at+letters.bounds[i+n])
					}
				}
			}
		}
		at += len(run)
	}
	return found
}

// matchingTerm returns the first term of a word that counts towards a match, or zero. As in an index, only
// a European text has loose forms.
func matchingTerm(written string, wanted *wantedTerms, isEuropean bool) (first term) {
	tokenize(written, func(t token) {
		if wanted.get(t.term).votes > 0 && (isEuropean || t.lang != european || t.class == stop) {
			first = cmp.Or(first, t.term)
		}
	})
	return first
}

// densest returns the first stretch that fits a snippet and has the most different terms.
func densest(found []occurrence) (best occurrence) {
	const reach = snippetLength * 3 / 4 // leaves room for the last word, and for some before the first
	within, first, most := map[term]int{}, 0, 0
	for _, last := range found {
		within[last.term]++
		for ; last.position-found[first].position > reach || within[found[first].term] > 1; first++ {
			if within[found[first].term]--; within[found[first].term] == 0 {
				delete(within, found[first].term)
			}
		}
		if len(within) > most {
			most, best = len(within), occurrence{start: found[first].start, end: last.end}
		}
	}
	return best
}

// surroundings widens a stretch of text to the length of a snippet, and ends it at spaces if there are any nearby.
func surroundings(text string, o occurrence) (from, to int) {
	const nearby = 20 // bytes
	spare := max(snippetLength-utf8.RuneCountInString(text[o.start:o.end]), 0)
	to = skipForward(text, skipBack(text, o.start, spare/3), snippetLength)
	from = skipBack(text, to, snippetLength)
	if i := strings.IndexAny(text[from:min(from+nearby, o.start)], " \n"); from > 0 && i >= 0 {
		from += i + 1
	}
	tail := min(max(to-nearby, o.end), to)
	if i := strings.LastIndexAny(text[tail:to], " \n"); to < len(text) && i >= 0 {
		to = tail + i
	}
	return from, to
}

func skipForward(text string, at, characters int) int {
	for range characters {
		_, size := utf8.DecodeRuneInString(text[at:])
		at += size
	}
	return at
}

func skipBack(text string, at, characters int) int {
	for range characters {
		_, size := utf8.DecodeLastRuneInString(text[:at])
		at -= size
	}
	return at
}
