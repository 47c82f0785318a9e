package documents

import (
	"context"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chilpan/chilpan/blackboard"
)

// chunkBytes is the default size of a passage: about 200 tokens of English, so that a
// view has room for many.
const chunkBytes = 900

// A chunk is a passage or a row. It takes a tenth of the memory of its entry.
type chunk struct {
	text, title string
	first, last int // its position in the file, in the document's unit
}

// newChunk makes a passage of a span of the text that lines counts.
func newChunk(s span, title string, lines *lineCounter) chunk {
	text, first := s.in(lines.text), lines.at(s.start)
	return chunk{text, title, first, first + strings.Count(text, "\n")}
}

// Split cuts a document into passages of about size bytes, or of a default size
// if size is zero. The extension of source says whether text is Markdown or code.
//
// A passage is a stretch of the text as written, with its lines, its heading
// path or declarations as Title, and the key "<source>#<n>". Every line that is
// not blank is in a passage, or is a heading that a Title shows in full.
func Split(source, text string, size int) []blackboard.Entry {
	if size <= 0 {
		size = chunkBytes
	}
	size = min(size, blackboard.MaxEntryBytes/4) // leaves room for headings
	text = normalize(strings.ToValidUTF8(text, "\ufffd"))
	split := formatOf(source).split
	if split == nil {
		split = chunkPlain
	}
	return slices.Collect(document{source: source, chunks: split(text, size)}.entries)
}

func readProse(_ context.Context, in input) (document, error) {
	return document{text: in.content, chunks: in.format.split(in.content, chunkBytes)}, nil
}

func chunkPlain(text string, size int) []chunk { return chunkText(text, paragraphs(text), size) }

// chunkText groups blocks into passages, each with its title and lines in text.
func chunkText(text string, blocks []block, size int) []chunk {
	var chunks []chunk
	lines := lineCounter{text: text}
	for s := range sections(blocks) {
		for _, p := range s.spans(text, size) {
			chunks = append(chunks, newChunk(p, s.title, &lines))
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

// merge joins neighbouring blocks up to size, and cuts those that exceed it.
func merge(text string, blocks []block, size int) []span {
	var merged []span
	for _, b := range blocks {
		for rest := b.trim(text); rest.start < rest.end; {
			next := rest.start + cutPoint(rest.in(text), size)
			part := span{rest.start, next}.trim(text)
			rest.start = next

			switch last := len(merged) - 1; {
			case part.start == part.end:
			case last >= 0 && part.end-merged[last].start <= size:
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

// A title is repeated with every passage of its section, so it is kept short.
const (
	titleHeadings = 3
	headingRunes  = 80
)

// A section is a run of headings and the blocks up to the next heading.
type section struct {
	title    string
	headings []block // nil if the title already shows them
	body     []block
}

// sections groups blocks under their headings.
func sections(blocks []block) iter.Seq[section] {
	return func(yield func(section) bool) {
		var path headingPath
		for rest := blocks; len(rest) > 0; {
			var s section
			s.headings, rest = takeWhile(rest, func(b block) bool { return b.level > 0 })
			s.body, rest = takeWhile(rest, func(b block) bool { return b.level == 0 })
			for _, heading := range s.headings {
				path = path.push(heading)
			}
			s.title = path.title()
			if len(s.body) > 0 && path.includes(s.headings) {
				s.headings = nil
			}
			if !yield(s) {
				return
			}
		}
	}
}

func takeWhile(blocks []block, match func(block) bool) (taken, rest []block) {
	n := 0
	for n < len(blocks) && match(blocks[n]) {
		n++
	}
	return blocks[:n], blocks[n:]
}

// spans returns the section's passages. Its headings join the first passage even if
// that exceeds size, since a heading alone answers nothing.
func (s section) spans(text string, size int) []span {
	headings, body := merge(text, s.headings, size), merge(text, s.body, size)
	if last := len(headings) - 1; last >= 0 && len(body) > 0 {
		if gap := body[0].start - headings[last].end; gap <= max(size, chunkBytes) {
			body[0].start = headings[last].start
			headings = headings[:last]
		}
	}
	return append(headings, body...)
}

// A headingPath is the headings above a position, outermost first.
type headingPath []block

func (p headingPath) push(heading block) headingPath {
	for len(p) > 0 && p[len(p)-1].level >= heading.level {
		p = p[:len(p)-1]
	}
	heading.heading = shorten(heading.heading)
	return append(p, heading)
}

func (p headingPath) shown() headingPath { return p[max(0, len(p)-titleHeadings):] }

func (p headingPath) title() string {
	var names []string
	for _, b := range p.shown() {
		if b.heading != "" {
			names = append(names, b.heading)
		}
	}
	return strings.Join(names, " > ")
}

// includes reports whether the title shows each of headings unchanged.
func (p headingPath) includes(headings []block) bool {
	for _, b := range headings {
		if b.heading == "" || !slices.Contains(p.shown(), b) {
			return false
		}
	}
	return true
}

// shorten makes a heading one short line with no control characters.
func shorten(heading string) string {
	words := strings.FieldsFunc(heading, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	heading = strings.Join(words, " ")
	if runes := []rune(heading); len(runes) > headingRunes {
		return string(runes[:headingRunes-1]) + "…"
	}
	return heading
}
