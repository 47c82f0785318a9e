package contextview

import (
	"strings"
	"unicode/utf8"
)

// cutMark tells the model that a text goes on.
const cutMark = " […]"

// Cut splits text after as much of it as takes at most limit tokens. It cuts
// between words where it can, and never inside a character.
func Cut(text string, limit int, counter Counter) (start, rest string) {
	start = longestStart(text, limit, func(start string) bool { return counter.Count(start) <= limit })
	return start, text[len(start):]
}

// longestStart returns a long start of text that fits, or else the empty one.
// Its cost grows with limit, not with the text.
func longestStart(text string, limit int, fits func(string) bool) string {
	upTo := func(n int) string {
		for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
		return text[:n]
	}
	most := min(len(text), max(limit, 0)*maxBytesPerToken)
	if most == len(text) && fits(text) {
		return text
	}
	// Only a length that was tried is kept, since a longer text can have fewer tokens
	// than a shorter. The last hundredth is not worth counting the whole again for.
	good, bad := 0, most+1
	for bad-good > 1+good/100 {
		if n := good + (bad-good)/2; fits(upTo(n)) {
			good = n
		} else {
			bad = n
		}
	}
	start := upTo(good)
	for _, boundary := range []string{"\n", " "} {
		if i := strings.LastIndex(start, boundary); i > len(start)*4/5 && fits(start[:i+1]) {
			return start[:i+1]
		}
	}
	return start
}
