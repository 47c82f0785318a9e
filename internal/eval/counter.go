package eval

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/chilpan/chilpan/contextview"
)

// A wordCounter remembers the count of each word, since every question meets the
// same entries. It is exact: in both encodings, no token holds a space that
// follows anything but white space.
type wordCounter struct {
	inner  contextview.Counter
	counts sync.Map
}

func (c *wordCounter) Count(text string) int {
	total := 0
	for text != "" {
		word := firstWord(text)
		text = text[len(word):]
		n, known := c.counts.Load(word)
		if !known {
			n = c.inner.Count(word)
			c.counts.Store(strings.Clone(word), n)
		}
		total += n.(int)
	}
	return total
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
