package documents

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chilpan/chilpan/blackboard"
)

// chunkBytes is the default size of a passage: about 200 tokens of English, so that a
// view has room for many.
const chunkBytes = 900

// A chunk is a passage or a row. It takes a fraction of the memory of its entry.
type chunk struct {
	text, title string
	header      string // of the table that it starts in; it goes before the text
	key         string // by default "<source>#<n>"
	part, unit  string
	first, last int // its position
	row         bool
}

func (c chunk) content() string {
	if c.header == "" {
		return c.text
	}
	return c.header + "\n" + c.text
}

// newChunk makes a passage of a span of the text that lines counts.
func newChunk(s span, title string, lines *lineCounter) chunk {
	text, first := s.in(lines.text), lines.at(s.start)
	return chunk{text: text, title: title, first: first, last: first + strings.Count(text, "\n")}
}

// A lineCounter turns offsets, which must not decrease, into line numbers.
type lineCounter struct {
	text             string
	offset, newlines int
}

func (c *lineCounter) at(offset int) int {
	c.newlines += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.newlines + 1
}

// A cutter cuts text into passages of about size bytes.
type cutter struct {
	size    int
	earlier earlier
	tables  tables // of the text in hand
}

// Split cuts a document into passages of about size bytes, or of a default size
// if size is zero. The extension of source says whether text is Markdown or code.
//
// A passage is a stretch of the text as written, with its lines, its heading
// path or declarations as Title, and the key "<source>#<n>". One that starts inside
// a table has the table's header before that. Every line that is not blank is in a
// passage, or is a heading that a Title shows in full.
func Split(source, text string, size int) []blackboard.Entry {
	if size <= 0 {
		size = chunkBytes
	}
	size = min(size, blackboard.MaxEntryBytes/4) // leaves room for headings
	split := formatOf(source).split
	if split == nil {
		split = cutter.plain
	}
	return slices.Collect(document{source: source, chunks: split(cutter{size: size}, clean(text))}.entries)
}

func readProse(_ context.Context, in input) (document, error) {
	return document{texts: []string{in.content}, chunks: in.format.split(in.cutter, in.content)}, nil
}

func (c cutter) plain(text string) []chunk { return c.text(text, paragraphs(text)) }

// text groups blocks into passages, each with its title and lines in text.
func (c cutter) text(text string, blocks []block) []chunk {
	var chunks []chunk
	lines := lineCounter{text: text}
	c.tables = findTables(text)
	for s := range sections(blocks) {
		for _, at := range c.isolateRetracted(text, s.spans(c, text)) {
			p := newChunk(at, s.title, &lines)
			p.header = c.tables.headerAbove(text, at.start)
			chunks = append(chunks, p)
		}
	}
	return chunks
}

// A span is a range of bytes in a text.
type span struct{ start, end int }

func (s span) in(text string) string { return text[s.start:s.end] }

// trim drops leading blank lines and trailing space, and keeps indentation.
func (s span) trim(text string) span {
	s.end = s.start + len(strings.TrimRightFunc(s.in(text), unicode.IsSpace))
	if first := strings.IndexFunc(s.in(text), notSpace); first > 0 {
		s.start += strings.LastIndexByte(s.in(text)[:first], '\n') + 1
	}
	return s
}

func notSpace(r rune) bool { return !unicode.IsSpace(r) }

// A block is a paragraph, list, table or piece of code. It stays in one passage if it
// fits. A block with a level is a heading.
type block struct {
	span
	level   int
	heading string
	kept    bool // it was a passage before the file was edited, and is one again
}

// paragraphs divides plain text at blank lines.
func paragraphs(text string) []block {
	var blocks []block
	offset := 0
	for line := range strings.Lines(text) {
		end := offset + len(line)
		switch last := len(blocks) - 1; {
		case strings.TrimSpace(line) == "":
		case last >= 0 && blocks[last].end == offset:
			blocks[last].end = end
		default:
			blocks = append(blocks, block{span: span{offset, end}})
		}
		offset = end
	}
	return blocks
}

// merge joins neighbouring blocks up to the size, and cuts those that exceed it.
func (c cutter) merge(text string, blocks []block) []span {
	var merged []span
	closed := 0 // so many of them take no more text
	for _, b := range c.regroup(text, blocks) {
		if b.kept {
			merged = append(merged, b.span)
			closed = len(merged)
			continue
		}
		for rest := b.trim(text); rest.start < rest.end; {
			next := c.tables.betweenRows(text, rest, rest.start+cutPoint(rest.in(text), c.size))
			part := span{rest.start, next}.trim(text)
			rest.start = next

			switch last := len(merged) - 1; {
			case part.start == part.end:
			case last >= closed && part.end-merged[last].start <= c.size:
				merged[last].end = part.end
			default:
				merged = append(merged, part)
			}
		}
	}
	return merged
}

var (
	sentenceEnds = []string{". ", "? ", "! ", "。", "？", "！"}
	spaces       = []string{" ", "\t", "\u3000"}
)

// cutPoint returns where to cut text so that the first part fits in size bytes: after
// the last line that fits, or else sentence, word or rune. It keeps at least one rune.
func cutPoint(text string, size int) int {
	if len(text) <= size {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:size+1], '\n'); i >= 0 {
		return i + 1
	}
	window := text[:size]
	if end := afterLast(window, sentenceEnds); end > size/2 { // an earlier end would leave a tiny passage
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
