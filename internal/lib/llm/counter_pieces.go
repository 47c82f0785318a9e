package llm

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// An encoding first splits text into pieces, which no token crosses. It defines them by a regular expression
// that needs a backtracking engine. The functions here return the length of the first piece of a text that
// is not empty, and try the alternatives of that expression in its order.

// A class is a set of kinds of character.
type class uint8

const (
	upper    class = 1 << iota // \p{Lu} and \p{Lt}
	lower                      // \p{Ll}
	caseless                   // \p{Lm} and \p{Lo}
	mark                       // \p{M}
	number                     // \p{N}
	newline                    // \r and \n
	blank                      // any other white space
	symbol                     // all else

	letter = upper | lower | caseless
	space  = newline | blank
)

func o200kPiece(text string) int {
	// A word is capitals and then small letters, and a character with no case may stand for either.
	const either = caseless | mark
	first, start := classAt(text, 0)
	if first&(blank|symbol) == 0 { // those may lead a word
		start = 0
	}
	end, afterEither := start, 0
	c, size := classAt(text, end)
	for ; c&(upper|either) != 0; c, size = classAt(text, end) {
		if end += size; c != upper {
			afterEither = end
		}
	}
	switch {
	case c == lower:
		end = skip(text, end, lower|either)
	case afterEither > 0:
		end = afterEither
	case end == start:
		return otherPiece(text, "\r\n/")
	}
	return end + contractionLength(text[end:])
}

func cl100kPiece(text string) int {
	if n := contractionLength(text); n > 0 {
		return n
	}
	first, start := classAt(text, 0)
	if first&(blank|symbol|mark) == 0 { // those may lead a word
		start = 0
	}
	if end := skip(text, start, letter); end > start {
		return end
	}
	return otherPiece(text, "\r\n")
}

// otherPiece is for a text that starts with no word. Its piece is up to three digits, or
// punctuation with any of the trailing characters after it, or white space.
func otherPiece(text, trailing string) (end int) {
	for range 3 {
		if c, size := classAt(text, end); c == number {
			end += size
		}
	}
	if end > 0 {
		return end
	}

	start := len(text) - len(strings.TrimPrefix(text, " "))
	if end = skip(text, start, symbol|mark); end > start {
		return len(text) - len(strings.TrimLeft(text[end:], trailing))
	}

	end = skip(text, 0, space)
	if i := strings.LastIndexAny(text[:end], "\r\n"); i >= 0 {
		return i + 1
	}
	if _, last := utf8.DecodeLastRuneInString(text[:end]); last < end && end < len(text) {
		return end - last // which goes with what follows
	}
	return end
}

var contractions = []string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}

func contractionLength(text string) int {
	if strings.HasPrefix(text, "'") {
		for _, c := range contractions {
			if len(text) >= len(c) && strings.EqualFold(text[:len(c)], c) {
				return len(c)
			}
		}
	}
	return 0
}

// skip returns the end of the characters of a class that start at i.
func skip(text string, i int, wanted class) int {
	for {
		for i < len(text) && asciiClasses[text[i]]&wanted != 0 {
			i++
		}
		c, size := classAt(text, i)
		if c&wanted == 0 {
			return i
		}
		i += size
	}
}

// classAt returns the class and size of the character at i. Both are zero at the end of the text.
func classAt(text string, i int) (c class, size int) {
	if i == len(text) {
		return 0, 0
	}
	if c := asciiClasses[text[i]]; c != 0 {
		return c, 1
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	return classOf(r), size
}

// asciiClasses is zero for a byte that is not ASCII.
var asciiClasses = func() (classes [256]class) {
	for r := range rune(utf8.RuneSelf) {
		classes[r] = classOf(r)
	}
	return classes
}()

func classOf(r rune) class {
	switch {
	case unicode.In(r, unicode.Lo, unicode.Lm):
		return caseless
	case unicode.IsLower(r):
		return lower
	case unicode.IsLetter(r):
		return upper
	case unicode.IsMark(r):
		return mark
	case unicode.IsNumber(r):
		return number
	case r == '\r' || r == '\n':
		return newline
	case unicode.IsSpace(r):
		return blank
	}
	return symbol
}
