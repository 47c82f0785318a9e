package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A term is the hash of something a doc can be looked up by. Keeping hashes
// and not strings makes a huge word as cheap as a small one, and at 64 bits a
// collision is too rare to matter.
type term uint64

// A field keeps terms of different meaning apart: the word "may", the author
// May and a doc titled "May" are three terms.
type field byte

const (
	wordField field = iota
	stopField
	fragmentField
	europeanField
	titleField
	authorField
	sourceField
	dateField
	linkField
	pathField
	definitionField
)

const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

// term hashes s with FNV-1a, which is the same in every process.
func (f field) term(s string) term {
	hash := (fnvOffset ^ term(f)) * fnvPrime
	for i := range len(s) {
		hash = (hash ^ term(s[i])) * fnvPrime
	}
	return hash
}

// in returns the counterpart of t in another field.
func (t term) in(f field) term { return t ^ f.term("") }

// phrase returns one term for a sequence of them.
func phrase(terms []term) term {
	hash := titleField.term("")
	for _, t := range terms {
		hash = hash*fnvPrime ^ t
	}
	return hash
}

// sortTerms returns the terms in rising order, and the index that each had. Hashes are spread
// evenly, so dealing them out by their top bits leaves few to compare.
func sortTerms(terms []term) (sorted []term, order []uint32) {
	width := bits.Len(uint(len(terms)))
	next := make([]uint32, 1<<width+1) // where the next term of each bucket goes
	for _, t := range terms {
		next[t>>(64-width)+1]++
	}
	for i := range next[1:] {
		next[i+1] += next[i]
	}
	sorted, order = make([]term, len(terms)), make([]uint32, len(terms))
	for i, t := range terms {
		order[next[t>>(64-width)]] = uint32(i)
		next[t>>(64-width)]++
	}
	from := uint32(0)
	for _, to := range next[:1<<width] {
		if to-from > 1 {
			slices.SortFunc(order[from:to], func(a, b uint32) int { return cmp.Compare(terms[a], terms[b]) })
		}
		from = to
	}
	for i, at := range order {
		sorted[i] = terms[at]
	}
	return sorted, order
}

// A token is one occurrence of a term in a text.
type token struct {
	term  term
	class class
	lang  language // the language it applies to, or that a stop word indicates
}

// isWord reports whether t may be a whole word, and is no loose form of one.
func (t token) isWord() bool { return t.class >= gram && t.lang != european }

// A class says what it counts for when a doc shares a token with the query.
type class uint8

const (
	stop     class = iota // nothing, unless the query has nothing else
	fragment              // part of a word: reorders matches but makes none
	piece                 // part of a compound: weighs as a fragment, and two make a match
	gram                  // an n-gram that may be a word: two make a match
	word                  // a match
)

// A script is a family of characters that are cut into tokens the same way.
type script uint8

const (
	separator script = iota
	spaced           // words stand between spaces: Latin, Arabic, Devanagari, digits
	hangul
	han  // with kana
	thai // with Lao, Khmer and Burmese
	mark // belongs to the character before it
)

func scriptOf(r rune) script {
	switch {
	case r < utf8.RuneSelf:
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return spaced
		}
		return separator
	case unicode.Is(unicode.Variation_Selector, r):
		return separator
	case unicode.IsMark(r):
		return mark
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return separator
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return han
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return thai
	}
	return spaced
}

// tokenize emits the tokens of text, in time linear in its length. Docs and
// queries are cut the same way.
func tokenize(text string, emit func(token)) {
	text = norm.NFKC.String(text)
	for text != "" {
		run, s := nextRun(text)
		text = text[len(run):]
		switch s {
		case spaced:
			tokenizeIdentifier(run, emit)
		case hangul:
			tokenizeHangul(run, emit)
		case han:
			tokenizeHan(run, emit)
		case thai:
			tokenizeThai(run, emit)
		}
	}
}

// wordsIn returns the words of text in order, without stop words or loose forms.
func wordsIn(text string) []term {
	var words []term
	tokenize(text, func(t token) {
		if t.isWord() {
			words = append(words, t.term)
		}
	})
	return words
}

// joiners hold an identifier together when a letter or digit follows.
const joiners = "_.-"

// nextRun returns the longest prefix of text that is in one script.
func nextRun(text string) (string, script) {
	if text[0] == ' ' {
		return text[:1], separator
	}
	first, end := utf8.DecodeRuneInString(text)
	s := scriptOf(first)
	if s == separator || s == mark {
		return text[:end], separator
	}
	if s == spaced {
		if end += lowerCasePrefix(text[end:]); end < len(text) && text[end] == ' ' {
			return text[:end], s
		}
	}
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if next := scriptOf(r); next != s && next != mark {
			if s != spaced || !strings.ContainsRune(joiners, r) {
				break
			}
			if after, _ := utf8.DecodeRuneInString(text[end+size:]); scriptOf(after) != spaced {
				break
			}
		}
		end += size
	}
	return text[:end], s
}

// lowerCasePrefix returns how many of the letters a to z start text. Most words need no closer look.
func lowerCasePrefix(text string) (n int) {
	for n < len(text) && text[n]-'a' <= 'z'-'a' {
		n++
	}
	return n
}

// tokenizeIdentifier emits a run whole and then by its parts, so that
// store.parseConfig is found by itself, by parse_config and by config, and
// tx.db.grow by db.grow. An ordinary word is an identifier with one part.
func tokenizeIdentifier(run string, emit func(token)) {
	if tokenizeWord(run, emit); lowerCasePrefix(run) == len(run) {
		return
	}
	for _, joiner := range []string{".", "-", "_"} {
		if strings.Contains(run, joiner) {
			parts := strings.Split(run, joiner)
			for i, part := range parts {
				if joiner == "." && len(parts) > 2 && i > 0 {
					tokenizeWord(parts[i-1]+"."+part, emit)
				}
				tokenizeIdentifier(part, emit)
			}
			return
		}
	}
	start := 0
	for i := 1; i < len(run); i++ {
		if isCamelStart(run, i) {
			tokenizeWord(run[start:i], emit)
			start = i
		}
	}
	if start > 0 {
		tokenizeWord(run[start:], emit)
	}
}

// isCamelStart reports whether a camelCase part starts at s[i], as in parse|HTTP|Header.
func isCamelStart(s string, i int) bool {
	upper := func(i int) bool { return 'A' <= s[i] && s[i] <= 'Z' }
	lower := func(i int) bool { return i < len(s) && 'a' <= s[i] && s[i] <= 'z' }
	return upper(i) && (lower(i-1) || lower(i+1) && lower(i+2) && s[i-1] < utf8.RuneSelf)
}

const (
	// maxWordBytes is the size above which a word is taken for a blob,
	// and neither stemmed nor cached.
	maxWordBytes = 64
	// prefixLength is how many letters of a word make its fragment, which
	// relates the forms that no stemmer here does: Korea and Korean.
	prefixLength = 4
)

// An analysis is the tokens of one written word.
type analysis struct {
	written string
	tokens  []token
}

// wordCache avoids stemming, which is most of the cost of indexing. A word
// overwrites any other in its slot, so the cache is bounded and lock-free.
var wordCache [1 << 17]atomic.Pointer[analysis]

// tokenizeWord emits the tokens of one word in a script that uses spaces.
func tokenizeWord(written string, emit func(token)) {
	if len(written) > maxWordBytes {
		emit(token{term: wordField.term(fold(written)), class: word})
		return
	}
	slot := &wordCache[wordField.term(written)%term(len(wordCache))]
	a := slot.Load()
	if a == nil || a.written != written {
		a = &analysis{strings.Clone(written), analyse(written)}
		slot.Store(a)
	}
	for _, t := range a.tokens {
		emit(t)
	}
}

func analyse(written string) []token {
	folded := fold(written)
	if folded == "" {
		return nil
	}
	if lang, ok := stopWords[folded]; ok && !acronyms[written] {
		return []token{{term: stopField.term(folded), class: stop, lang: lang}}
	}
	root := stem(folded)
	tokens := []token{{term: wordField.term(root), class: word}}
	if falseFriends[folded] {
		tokens[0].lang = english
		return tokens
	}
	if letters := []rune(root); len(letters) >= prefixLength && !strings.ContainsFunc(root, unicode.IsDigit) {
		tokens = append(tokens, token{term: fragmentField.term(string(letters[:prefixLength])), class: fragment})
	}
	return append(tokens, europeanTokens(folded)...)
}

// fold removes what writers spell inconsistently: case, accents,
// optional vowel signs, and the joiners of an identifier. Marks that spell a
// word, as in Devanagari, stay, and so do the points of 1.5 and 10.0.0.1.
func fold(written string) string {
	var b strings.Builder
	var last rune
	for _, r := range norm.NFD.String(written) {
		switch r = unicode.ToLower(r); {
		case unicode.Is(optionalMarks, r):
		case strings.ContainsRune(joiners, r) && (r != '.' || !unicode.IsDigit(last)):
		case variants[r] != "":
			b.WriteString(variants[r])
		default:
			b.WriteRune(r)
		}
		last = r
	}
	return b.String()
}

var optionalMarks = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, // Latin, Greek and Cyrillic accents
	{Lo: 0x0591, Hi: 0x05c7, Stride: 1}, // Hebrew points
	{Lo: 0x0640, Hi: 0x0640, Stride: 1}, // Arabic elongation
	{Lo: 0x064b, Hi: 0x065f, Stride: 1}, // Arabic vowels and hamza
	{Lo: 0x093c, Hi: 0x093c, Stride: 1}, // Devanagari nukta
}}

var variants = map[rune]string{'ß': "ss", 'ς': "σ", 'ı': "i", 'ى': "ي", 'ة': "ه", 'ँ': "ं"}
