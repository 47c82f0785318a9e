package search

import (
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

const (
	// plainStrength is that of a word in changed code that may be a mere variable.
	plainStrength = 0.5
	// These bound the work for a long text. A diff of this size fills a large view alone.
	diffScanBytes  = 64 << 10
	proseScanBytes = 2000
	maxSpellings   = 4
)

// A use is an identifier in a query.
type use struct {
	strength   float64 // how surely it names a function or a type, up to 1
	spellings  []term  // of the identifier alone, and with the word before it
	qualifiers []term  // the words that it follows, such as tx in tx.Commit
}

var (
	// diffHeader takes the old and the new path.
	diffHeader = lazyregexp.New(`(?m)^--- ([^\t\n]*).*\n\+\+\+ ([^\t\n]*).*\n@@ -\d`)
	// changedCode is an added or removed line that is no comment or header.
	changedCode = lazyregexp.New(`(?m)^[+-][ \t]*(?:[^\s+\-/#*]|\*[\w(]).*`)
	// qualifiedName is an identifier with its qualifiers: tx.db.grow, std::move, p->next.
	qualifiedName = lazyregexp.New(`[\pL_$][\pL\pN_$]*(?:(?:\.|::|->)[\pL_$][\pL\pN_$]*)*`)
)

// changedFile returns the path of the file that a unified diff changes, or "" if
// text is no diff.
func changedFile(text string) string {
	text = text[:min(len(text), diffScanBytes)]
	if !strings.Contains(text, "\n@@ -") {
		return "" // skip the slow pattern
	}
	switch m := diffHeader.FindStringSubmatch(text); {
	case m == nil:
		return ""
	case m[2] == "/dev/null":
		return m[1]
	default:
		return m[2]
	}
}

// usesInProse returns the words of a text that are written as code, by the terms of
// their definitions.
func usesInProse(text string) map[term]use {
	words := strings.Fields(text[:min(len(text), proseScanBytes)])
	return usesIn(strings.Join(slices.DeleteFunc(words, isPlainWord), " "), false) // which spares most of them the slow pattern
}

// isPlainWord reports whether a word is small letters after its first byte, up to a final comma or full stop.
func isPlainWord(word string) bool {
	return !strings.ContainsFunc(strings.TrimRight(word[1:], ".,"), func(r rune) bool { return r < 'a' || r > 'z' })
}

// usesInDiff returns every identifier in the changed lines of a diff.
func usesInDiff(diff string) map[term]use {
	return usesIn(strings.Join(changedCode.FindAllString(diff[:min(len(diff), diffScanBytes)], -1), "\n"), true)
}

func usesIn(text string, isCode bool) map[term]use {
	uses := map[term]use{}
	for _, at := range qualifiedName.FindAllStringIndex(text, -1) {
		parts := strings.FieldsFunc(text[at[0]:at[1]], func(r rune) bool { return strings.ContainsRune(".:->", r) })
		marked := at[1] < len(text) && strings.IndexByte("({`", text[at[1]]) >= 0 || !isCode && len(parts) > 1
		for i, part := range parts {
			t := definitionField.term(part)
			u := uses[t]
			switch {
			case marked && i == len(parts)-1, looksNamed(part[1:]), isCode && looksNamed(part):
				u.strength = 1
			case isCode:
				u.strength = max(u.strength, plainStrength)
			default:
				continue
			}
			u.spellings = withFirstWord(u.spellings, part)
			if i > 0 {
				u.spellings = withFirstWord(u.spellings, parts[i-1]+"."+part)
				u.qualifiers = withFirstWord(u.qualifiers, parts[i-1])
			}
			uses[t] = u
		}
	}
	return uses
}

// withFirstWord adds the term of a whole identifier to a small set.
func withFirstWord(set []term, identifier string) []term {
	if words := wordsIn(identifier); len(words) > 0 && len(set) < maxSpellings && !slices.Contains(set, words[0]) {
		return append(set, words[0])
	}
	return set
}

const (
	// useShare is what a doc gains for using an identifier, as a share of the best score.
	useShare = 0.6
	// Up to fewUses docs with one spelling each gain in full. More divide the gain.
	fewUses = 6.0
)

// boostUses boosts the docs that use a rare identifier which the query names and
// the board defines. A caller mentions it once, so by words alone it would lose to
// whatever stands around the definition.
func (r *ranking) boostUses(uses map[term]use, defined map[term]postingList, best float64) {
	for name, u := range uses {
		if defined[name].docs == 0 {
			continue
		}
		for _, list := range r.lookup(u.spellings) {
			if list.docs > maxRare {
				continue
			}
			for d := range list.all {
				if defined[name].countIn(d) == 0 {
					r.raise(d, useShare*best*min(1, fewUses/float64(list.docs)))
				}
			}
		}
	}
	r.boost("use")
}
