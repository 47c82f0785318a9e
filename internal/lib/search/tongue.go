package search

import "strings"

// A language tells English from other Latin-alphabet languages, whose looser
// matching would hurt English. A query is too short to classify, so it uses the
// tokens of both, while each doc indexes only those of its own.
type language uint8

const (
	anyLanguage language = iota
	english
	european
)

const (
	// sampleBytes is how much of a text decides its language.
	sampleBytes = 240
	// minStem is how many letters stemming must leave.
	minStem = 4
	// pieceLength is the size of the n-grams that find a word in a compound.
	pieceLength = 5
)

// languageOf goes by stop words and umlauts. A tie is English.
func languageOf(text string) language {
	sample := text[:min(len(text), sampleBytes)]
	var seen [european + 1]int
	if hasUmlaut(sample) {
		seen[european]++
	}
	tokenize(sample, func(t token) {
		if t.class == stop {
			seen[t.lang]++
		}
	})
	if seen[european] > seen[english] {
		return european
	}
	return english
}

func hasUmlaut(text string) bool { return strings.ContainsAny(text, "äöüÄÖÜß\u0308") }

// derivations are suffixes too common for their n-grams to mean anything. They
// are spelt as they are once the inflection is removed.
var derivations = affixes{suffixes: strings.Fields("ung keit heit schaft lich isch ment"), minStem: minStem}

// europeanTokens cuts off the letters that German and the Romance languages
// inflect with, so that Verträge finds Vertrag and canciones finds canción, and
// adds the pieces by which Vertrag finds Arbeitsvertrag.
func europeanTokens(folded string) []token {
	if strings.ContainsFunc(folded, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	root := folded[:max(len(strings.TrimRight(folded, "aeiomnrs")), min(len(folded), minStem))]
	tokens := []token{{europeanField.term(root), word, european}}
	root = derivations.strip(root)
	for i := 0; len(root) > pieceLength && i+pieceLength <= len(root); i++ {
		tokens = append(tokens, token{europeanField.term(root[i : i+pieceLength]), piece, european})
	}
	return tokens
}
