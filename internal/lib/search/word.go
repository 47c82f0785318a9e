package search

import (
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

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
