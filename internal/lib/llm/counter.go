package llm

import (
	"cmp"
	"container/heap"
	"fmt"
	"hash/maphash"
	"iter"
	"regexp"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"github.com/chilpan/chilpan/internal/lib/prose"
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
	padIDs bool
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
	if c.padIDs {
		n += IDPadding(text)
	}
	return n
}

// PadIDs returns a counter that counts a short entry id as one of six digits, or that does not. What
// fits a budget then stays the same as ids grow, so that a rerun makes the same requests.
func (c *Counter) PadIDs(pad bool) *Counter { return &Counter{tables: c.tables, padIDs: pad} }

// IDPadding counts the words from e1 to e999. Each takes one token less than those up to e999999.
func IDPadding(text string) (n int) {
	for start, end := prose.NextID(text); start >= 0; start, end = prose.NextID(text) {
		if end-start <= len("e999") {
			n++
		}
		text = text[end:]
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

// countPiece counts the tokens of one piece by byte-pair encoding: starting
// from single bytes, it joins the two neighbours that make the lowest-ranked
// token, leftmost first, until no two make a token. The result is tiktoken's,
// but a heap finds each pair where tiktoken scans the whole piece for it.
func countPiece(piece string, ranks map[string]int) int {
	if _, ok := ranks[piece]; ok {
		return 1
	}

	// A part is identified by its start. next and prev hold its neighbours' starts.
	const absorbed = -1
	next, prev := make([]int, len(piece)), make([]int, len(piece))
	for i := range len(piece) {
		next[i], prev[i] = i+1, i-1
	}

	var queue merges
	push := func(start int) {
		if start < 0 || next[start] == len(piece) {
			return
		}
		end := next[next[start]]
		if rank, ok := ranks[piece[start:end]]; ok {
			heap.Push(&queue, merge{rank, start, end})
		}
	}
	for i := range len(piece) {
		push(i)
	}

	parts := len(piece)
	for len(queue) > 0 {
		m := heap.Pop(&queue).(merge)
		right := next[m.start]
		if right == absorbed || right == len(piece) || next[right] != m.end {
			continue // One of the two has since joined another part.
		}
		next[m.start], next[right] = m.end, absorbed
		if m.end < len(piece) {
			prev[m.end] = m.start
		}
		parts--
		push(prev[m.start])
		push(m.start)
	}
	return parts
}

// A merge is two neighbouring parts that together make the token of this rank.
type merge struct{ rank, start, end int }

// merges is a heap in the order that merges apply.
type merges []merge

func (q merges) Len() int      { return len(q) }
func (q merges) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q merges) Less(i, j int) bool {
	return cmp.Or(q[i].rank-q[j].rank, q[i].start-q[j].start) < 0
}

func (q *merges) Push(m any) { *q = append(*q, m.(merge)) }

func (q *merges) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
