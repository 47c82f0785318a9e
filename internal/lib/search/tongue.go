package search

import "strings"

// A tongue tells English from the other languages of the Latin alphabet, which
// need looser matching than English can bear. A query is too short to tell
// which it is in, so it asks in both, and each doc keeps the tokens of its own.
type tongue uint8

const (
	anyTongue tongue = iota
	english
	european
)

const (
	// sampleLength is how many bytes of a text decide its tongue.
	sampleLength = 240
	// shortestStem is how many letters an ending must leave.
	shortestStem = 4
	// pieceLength is the size of the n-grams that find a word in a compound.
	pieceLength = 5
)

// tongueOf goes by stop words and umlauts, and takes a tie for English.
func tongueOf(text string) tongue {
	sample := text[:min(len(text), sampleLength)]
	var seen [european + 1]int
	if hasUmlaut(sample) {
		seen[european]++
	}
	tokenize(sample, func(t token) {
		if t.class == stop {
			seen[t.tongue]++
		}
	})
	if seen[european] > seen[english] {
		return european
	}
	return english
}

func hasUmlaut(text string) bool { return strings.ContainsAny(text, "äöüÄÖÜß\u0308") }

// derivations end too many words for their pieces to mean anything. They are
// spelt as they stand once the inflection is gone.
var derivations = affixes{suffixes: strings.Fields("ung keit heit schaft lich isch ment"), shortest: shortestStem}

// europeanTokens cuts off the letters that German and the Romance languages
// inflect with, so that Verträge meets Vertrag and canciones meets canción, and
// adds the pieces by which Vertrag finds Arbeitsvertrag.
func europeanTokens(folded string) []token {
	if strings.ContainsFunc(folded, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	root := folded[:max(len(strings.TrimRight(folded, "aeiomnrs")), min(len(folded), shortestStem))]
	tokens := []token{{europeanSpace.term(root), word, european}}
	root = derivations.strip(root)
	for i := 0; len(root) > pieceLength && i+pieceLength <= len(root); i++ {
		tokens = append(tokens, token{europeanSpace.term(root[i : i+pieceLength]), piece, european})
	}
	return tokens
}
