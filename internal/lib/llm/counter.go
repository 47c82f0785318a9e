package llm

import (
	"fmt"
	"regexp"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// The patterns that split text into pieces, which no token crosses. They are
// part of each encoding's definition, and tiktoken-go does not export them.
const (
	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	prefix      = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	whitespace  = `\s*[\r\n]+|\s+(?!\S)|\s+`

	o200kPattern = prefix + upper + `*` + lower + `+` + contraction + `?|` +
		prefix + upper + `+` + lower + `*` + contraction + `?|` +
		`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + whitespace
	cl100kPattern = contraction + `|` + prefix + `\p{L}+|` +
		`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + whitespace
)

// plainWord is one piece in both encodings, so their slow patterns need not split it.
var plainWord = regexp.MustCompile(`^ ?[A-Z]?[a-z]+$`)

// longRun is the length of a piece, in bytes, up to which tiktoken-go's
// quadratic merge is cheap.
const longRun = 256

var encodings = map[string]func() *tables{
	tiktoken.MODEL_O200K_BASE:  loadOnce(tiktoken.MODEL_O200K_BASE, o200kPattern),
	tiktoken.MODEL_CL100K_BASE: loadOnce(tiktoken.MODEL_CL100K_BASE, cl100kPattern),
}

// A Counter counts tokens offline. It is safe for concurrent use.
type Counter struct {
	tables func() *tables
}

// NewCounter returns a counter for o200k_base or cl100k_base, and for server
// the first of those, as an estimate. It is cheap: the encoding's tables load on
// the first Count, once a process.
func NewCounter(encoding string) (*Counter, error) {
	if encoding == serverTokenizer {
		encoding = tiktoken.MODEL_O200K_BASE
	}
	load, ok := encodings[encoding]
	if !ok {
		return nil, fmt.Errorf("unknown tokenizer %q; use o200k_base or cl100k_base, or server to have the endpoint count", encoding)
	}
	return &Counter{tables: load}, nil
}

// Count returns the number of tokens that tiktoken makes of text, in time close
// to linear whatever the text. Special tokens such as <|endoftext|> are
// ordinary text.
func (c *Counter) Count(text string) int {
	n := 0
	for word := range words(text) {
		n += c.countWord(word)
	}
	return n
}

// Exceeds reports whether text has more than limit tokens. A word has at least one,
// so that is often known before any is counted.
func (c *Counter) Exceeds(text string, limit int) bool {
	for range words(text) {
		if limit--; limit < 0 {
			return true
		}
	}
	for word := range words(text) {
		if limit -= c.countWord(word) - 1; limit < 0 {
			return true
		}
	}
	return limit < 0
}

func (c *Counter) countWord(word string) int {
	t := c.tables()
	return t.cache.get(word, t.count)
}

func (t *tables) count(text string) int {
	if plainWord.MatchString(text) {
		return countPiece(text, t.ranks)
	}
	if !hasLongRun(text) {
		return len(t.encoder.EncodeOrdinary(text))
	}
	// Matching fails only by timing out, and the pattern has no timeout.
	n := 0
	for m, _ := t.pieces.FindStringMatch(text); m != nil; m, _ = t.pieces.FindNextMatch(m) {
		n += countPiece(m.String(), t.ranks)
	}
	return n
}

// hasLongRun reports whether text might hold a piece much longer than longRun.
// A piece is a few digits, a word, or a mix of space and punctuation; combining
// marks extend either of the last two.
func hasLongRun(text string) bool {
	word, other := 0, 0
	for _, r := range text {
		size := utf8.RuneLen(r)
		switch {
		case unicode.IsLetter(r):
			word, other = word+size, 0
		case unicode.IsNumber(r):
			word, other = 0, 0
		case unicode.IsMark(r):
			word, other = word+size, other+size
		default:
			word, other = 0, other+size
		}
		if max(word, other) > longRun {
			return true
		}
	}
	return false
}

type tables struct {
	encoder *tiktoken.Tiktoken
	pieces  *regexp2.Regexp
	ranks   map[string]int
	cache   countCache
}

// loadOnce avoids tiktoken.GetEncoding, which downloads its tables unless a
// process-wide loader is replaced. The tables are embedded, so only a broken
// build can make it panic.
func loadOnce(name, pattern string) func() *tables {
	return sync.OnceValue(func() *tables {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
		if err != nil {
			panic(fmt.Errorf("load %s: %w", name, err))
		}
		core, err := tiktoken.NewCoreBPE(ranks, nil, pattern)
		if err != nil {
			panic(fmt.Errorf("build %s: %w", name, err))
		}
		return &tables{
			encoder: tiktoken.NewTiktoken(core, nil, nil),
			pieces:  regexp2.MustCompile(pattern, regexp2.None),
			ranks:   ranks,
		}
	})
}
