package content

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Style is the formatting of some text, as far as it changes the meaning.
type Style struct{ Struck, Raised bool }

// A Line joins styled pieces into plain text that means the same: "~~30~~ 60 days", "10^6".
// The zero value is ready.
type Line struct {
	text  strings.Builder
	style Style  // of the last piece
	space string // after the last piece; held back, so that it stays outside the marks
}

const struckMark = "~~"

// Write appends a piece.
func (l *Line) Write(piece string, s Style) {
	words := strings.TrimSpace(piece)
	if words == "" {
		l.space += piece
		return
	}
	before, after, _ := strings.Cut(piece, words)
	space := l.space + before
	last, _ := utf8.DecodeLastRuneInString(l.text.String())
	first, _ := utf8.DecodeRuneInString(words)

	switch {
	case s.Struck != l.style.Struck && space == "" && inWord(last) && inWord(first):
		space = " "
	case s.Raised && !l.style.Raised && space == "" && unicode.IsDigit(last) && (unicode.IsDigit(first) || strings.ContainsRune("-−+", first)):
		space = "^"
	}
	switch {
	case s.Struck && !l.style.Struck:
		space += struckMark
	case !s.Struck && l.style.Struck:
		space = struckMark + space
	}
	l.text.WriteString(space)
	l.text.WriteString(words)
	l.style, l.space = s, after
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Len is about the length of the text so far.
func (l *Line) Len() int { return l.text.Len() + len(l.space) }

// Take returns the text, without the space at its end, and empties the line.
func (l *Line) Take() string {
	if l.style.Struck {
		l.text.WriteString(struckMark)
	}
	text := l.text.String()
	*l = Line{}
	return text
}
