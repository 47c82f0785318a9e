package documents

import (
	"strings"
	"unicode/utf8"
)

var (
	sentenceEnds = []string{". ", "? ", "! ", "。", "？", "！"}
	spaces       = []string{" ", "\t", "\u3000"}
)

// cutPoint returns the length of the first piece of text: all of it if it fits
// in size bytes, and otherwise up to the last line, sentence, word or rune that
// does. A piece holds at least one rune.
func cutPoint(text string, size int) int {
	if len(text) <= size {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:size+1], '\n'); i >= 0 {
		return i + 1
	}
	window := text[:size]
	if end := afterLast(window, sentenceEnds); end > size/2 { // an earlier one would leave a scrap
		return end
	}
	if end := afterLast(window, spaces); end > 0 {
		return end
	}
	for end := size; end > 0; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	_, width := utf8.DecodeRuneInString(text)
	return width
}

// afterLast returns the offset just past the last of marks in text, or zero.
func afterLast(text string, marks []string) int {
	end := 0
	for _, mark := range marks {
		if i := strings.LastIndex(text, mark); i >= 0 {
			end = max(end, i+len(mark))
		}
	}
	return end
}
