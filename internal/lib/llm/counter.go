package llm

import (
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"

	"github.com/chilpan/chilpan/internal/lib/prose"
)

// An encoding is one of tiktoken-go's, in a form that only counts. The library's own encoder is many times
// slower, and the garbage collector must trace its 32 MB of maps. Tests compare the two.
type encoding struct {
	vocabulary
	pieceLength func(text string) int
	cache       countCache
	padded      countCache // see [Counter.PadIDs]
}

var encodings = map[string]func() *encoding{
	tiktoken.MODEL_O200K_BASE:  loadOnce(tiktoken.MODEL_O200K_BASE, o200kPiece),
	tiktoken.MODEL_CL100K_BASE: loadOnce(tiktoken.MODEL_CL100K_BASE, cl100kPiece),
}

// loadOnce reads an embedded table, so only a broken build can make it panic.
func loadOnce(name string, pieceLength func(string) int) func() *encoding {
	return sync.OnceValue(func() *encoding {
		e := &encoding{pieceLength: pieceLength}
		if err := e.load(name); err != nil {
			panic(fmt.Errorf("load %s: %w", name, err))
		}
		return e
	})
}

// A Counter counts tokens offline. It is safe for concurrent use.
type Counter struct {
	encoding func() *encoding
	padIDs   bool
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
	return &Counter{encoding: load}, nil
}

// Count returns the number of tokens that tiktoken makes of text, in time close
// to linear whatever the text. Special tokens such as <|endoftext|> are
// ordinary text.
func (c *Counter) Count(text string) int {
	e := c.encoding()
	if c.padIDs {
		return e.padded.sum(text, func(line string) int { return e.count(line) + IDPadding(line) })
	}
	return e.count(text)
}

// PadIDs returns a counter that counts a short entry id as one of six digits, or that does not. What
// fits a budget then stays the same as ids grow, so that a rerun makes the same requests.
func (c *Counter) PadIDs(pad bool) *Counter { return &Counter{encoding: c.encoding, padIDs: pad} }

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

// Exceeds reports whether text has more than limit tokens. A piece has at least one, and
// a byte at most one, so that is often known before any is counted.
func (c *Counter) Exceeds(text string, limit int) bool {
	if len(text) <= limit && utf8.ValidString(text) {
		return false
	}
	e := c.encoding()
	for rest, pieces := text, 0; rest != ""; rest = rest[e.pieceLength(rest):] {
		if pieces++; pieces > limit {
			return true
		}
	}
	return e.count(text) > limit
}

func (e *encoding) count(text string) int { return e.cache.sum(text, e.countLine) }

// sum goes by lines, since a view's lines are counted alone, then in their section, then in the request.
func (c *countCache) sum(text string, countLine func(string) int) (n int) {
	for text != "" {
		end := lineLength(text)
		n, text = n+c.get(text[:end], countLine), text[end:]
	}
	return n
}

// lineLength ends a line only where a piece ends in both encodings, so the counts of lines add up exactly.
func lineLength(text string) int {
	for end := 0; ; {
		i := strings.IndexByte(text[end:], '\n')
		if i < 0 {
			return len(text)
		}
		end += i + 1
		if next, _ := classAt(text, end); next&space == 0 && !strings.HasPrefix(text[end:], "/") {
			return end
		}
	}
}

func (e *encoding) countLine(line string) (n int) {
	if !utf8.ValidString(line) {
		line = string([]rune(line)) // as tiktoken-go and JSON do, each invalid byte becomes U+FFFD
	}
	for line != "" {
		end := e.pieceLength(line)
		if _, isToken := e.rank(line[:end]); isToken {
			n++
		} else {
			n += e.cache.get(line[:end], e.merge)
		}
		line = line[end:]
	}
	return n
}

// A countCache holds the token counts of lines, and of pieces that are several tokens. A piece
// that stands alone is still one piece, so the two agree on a text that is both.
// A text overwrites any other in its slot, so it is bounded and lock-free. A slot
// holds the high bits of the text's hash, and its count below them.
type countCache [1 << 16]atomic.Uint64

const maxCount = 1<<16 - 1

var hashSeed = maphash.MakeSeed()

func (c *countCache) get(text string, count func(string) int) int {
	hash := maphash.String(hashSeed, text)
	slot, tag := &c[hash%uint64(len(c))], hash&^maxCount
	if held := slot.Load(); held&^maxCount == tag {
		return int(held & maxCount)
	}
	n := count(text)
	if n <= maxCount {
		slot.Store(tag | uint64(n))
	}
	return n
}
