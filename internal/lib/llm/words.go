package llm

import (
	"hash/maphash"
	"iter"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// A countCache holds the token counts of words, since views repeat the same ones.
// A word overwrites any other in its slot, so it is bounded and lock-free. A slot
// holds the high bits of the word's hash, and its count below them.
type countCache [1 << 19]atomic.Uint64

const maxCount = 1<<20 - 1

var wordSeed = maphash.MakeSeed()

func (w *countCache) get(word string, count func(string) int) int {
	hash := maphash.String(wordSeed, word)
	slot, tag := &w[hash%uint64(len(w))], hash&^maxCount
	if held := slot.Load(); held&^maxCount == tag {
		return int(held & maxCount)
	}
	n := count(word)
	if n <= maxCount {
		slot.Store(tag | uint64(n))
	}
	return n
}

// words cuts text at places that no token crosses in either encoding, so the
// counts of its words add up to its own exactly.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := wordLength(text)
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

// wordLength cuts before a space that follows anything but white space. It also splits
// digits and punctuation from letters, or each id and file:line would miss the cache.
func wordLength(text string) int {
	if len(text) >= 3 && isDigit(text[0]) && isDigit(text[1]) && isDigit(text[2]) {
		return 3
	}
	for i := 1; i < len(text); i++ {
		switch before, c := text[i-1], text[i]; {
		case c >= utf8.RuneSelf:
		case isLetter(before):
			if !isLetter(c) && c != '\'' {
				return i
			}
		case c == ' ':
			if r, _ := utf8.DecodeLastRuneInString(text[:i]); !unicode.IsSpace(r) {
				return i
			}
		case isDigit(c) != isDigit(before) && ' ' < before && before < utf8.RuneSelf:
			return i
		}
	}
	return len(text)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
