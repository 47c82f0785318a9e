package llm

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	// maxRemembered bounds the bytes of a wordCounts, which then starts afresh. A long
	// run is as worth keeping as a word: one view counts it several times, and slowly.
	maxRemembered = 8 << 20
	bytesPerWord  = 48 // in the map, beyond its letters
)

// wordCounts remembers how many tokens words have, since views meet the same ones
// again and again. Adding them up is exact: in both encodings, no token holds a
// space that follows anything but white space.
type wordCounts struct {
	mu     sync.RWMutex
	counts map[string]int
	bytes  int
}

func (w *wordCounts) sum(text string, count func(string) int) int {
	total := 0
	for text != "" {
		word := firstWord(text)
		text = text[len(word):]
		w.mu.RLock()
		n, known := w.counts[word]
		w.mu.RUnlock()
		if !known {
			n = count(word)
			w.remember(word, n)
		}
		total += n
	}
	return total
}

func (w *wordCounts) remember(word string, tokens int) {
	if len(word) > maxRemembered/16 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.counts == nil || w.bytes > maxRemembered {
		w.counts, w.bytes = map[string]int{}, 0
	}
	w.bytes += len(word) + bytesPerWord
	w.counts[strings.Clone(word)] = tokens
}

// firstWord includes the white space that leads to it.
func firstWord(text string) string {
	for i := 1; i < len(text); i++ {
		if text[i] != ' ' {
			continue
		}
		if before, _ := utf8.DecodeLastRuneInString(text[:i]); !unicode.IsSpace(before) {
			return text[:i]
		}
	}
	return text
}
