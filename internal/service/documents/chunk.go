package documents

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chilpan/chilpan/blackboard"
)

// defaultSize is about 200 tokens of English: a few paragraphs, yet small
// enough that a view has room for many.
const defaultSize = 900

// Split cuts a document into passages of about size bytes, or of a default size
// if size is zero. The extension of source says whether text is Markdown.
//
// A passage is a stretch of the text as written, with its lines, its heading
// trail as Title and the key "<source>#<n>". Every line that is not blank is in
// a passage, or is a heading that a Title carries whole.
func Split(source, text string, size int) []blackboard.Entry {
	if size <= 0 {
		size = defaultSize
	}
	size = min(size, blackboard.MaxEntryBytes/4) // leaves room for headings
	text = normalize(strings.ToValidUTF8(text, "\ufffd"))
	return slices.Collect(cutting{pieces: formatOf(source).passages(text, size)}.entries(source))
}

// passages cuts Markdown or plain text.
func (f format) passages(text string, size int) []piece {
	if f == markdown {
		return passages(text, markdownBlocks(text), size)
	}
	return passages(text, paragraphs(text), size)
}

// passages places each by its lines in text.
func passages(text string, blocks []block, size int) []piece {
	var pieces []piece
	lines := lineCounter{text: text}
	for s := range sections(blocks) {
		for _, p := range s.passages(text, size) {
			line := lines.at(p.start)
			pieces = append(pieces, piece{p.in(text), s.title, line, line + strings.Count(p.in(text), "\n")})
		}
	}
	return pieces
}

// A span is a range of bytes in a text.
type span struct{ start, end int }

func (s span) in(text string) string { return text[s.start:s.end] }

// trim drops leading blank lines and trailing space, and keeps indentation.
func (s span) trim(text string) span {
	s.end = s.start + len(strings.TrimRightFunc(s.in(text), unicode.IsSpace))
	if first := strings.IndexFunc(s.in(text), isInk); first > 0 {
		s.start += strings.LastIndexByte(s.in(text)[:first], '\n') + 1
	}
	return s
}

func isInk(r rune) bool { return !unicode.IsSpace(r) }

// A block is what stays in one passage if it fits: a paragraph, a list, a table
// or code. A block with a level is a heading.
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

// pack merges neighbouring blocks up to size, and cuts those that exceed it.
func pack(text string, blocks []block, size int) []span {
	var packed []span
	for _, b := range blocks {
		for rest := b.trim(text); rest.start < rest.end; {
			next := rest.start + cutPoint(rest.in(text), size)
			piece := span{rest.start, next}.trim(text)
			rest.start = next

			switch last := len(packed) - 1; {
			case piece.start == piece.end:
			case last >= 0 && piece.end-packed[last].start <= size:
				packed[last].end = piece.end
			default:
				packed = append(packed, piece)
			}
		}
	}
	return packed
}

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

// A title is repeated with every passage of its section, so it is kept short.
const (
	titleHeadings = 3
	headingRunes  = 80
)

// A section is a run of headings and the blocks up to the next heading.
type section struct {
	title string
	lead  []block // the headings, unless the title says all that they do
	body  []block
}

// sections groups blocks under their headings.
func sections(blocks []block) iter.Seq[section] {
	return func(yield func(section) bool) {
		var open trail
		for rest := blocks; len(rest) > 0; {
			var s section
			s.lead, rest = takeWhile(rest, func(b block) bool { return b.level > 0 })
			s.body, rest = takeWhile(rest, func(b block) bool { return b.level == 0 })
			for _, heading := range s.lead {
				open = open.enter(heading)
			}
			s.title = open.title()
			if len(s.body) > 0 && open.carries(s.lead) {
				s.lead = nil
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

// passages packs the section. Its lead joins the first passage of its body even
// if that takes it past size, since a heading alone answers nothing.
func (s section) passages(text string, size int) []span {
	lead, body := pack(text, s.lead, size), pack(text, s.body, size)
	if last := len(lead) - 1; last >= 0 && len(body) > 0 {
		if gap := body[0].start - lead[last].end; gap <= max(size, defaultSize) {
			body[0].start = lead[last].start
			lead = lead[:last]
		}
	}
	return append(lead, body...)
}

// A trail is the headings above a place in a document, outermost first.
type trail []block

func (t trail) enter(heading block) trail {
	for len(t) > 0 && t[len(t)-1].level >= heading.level {
		t = t[:len(t)-1]
	}
	heading.heading = shorten(heading.heading)
	return append(t, heading)
}

func (t trail) shown() trail { return t[max(0, len(t)-titleHeadings):] }

func (t trail) title() string {
	var names []string
	for _, b := range t.shown() {
		if b.heading != "" {
			names = append(names, b.heading)
		}
	}
	return strings.Join(names, " > ")
}

// carries reports whether the title holds each of headings as it was written.
func (t trail) carries(headings []block) bool {
	for _, b := range headings {
		if b.heading == "" || !slices.Contains(t.shown(), b) {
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

// maxTextBytes bounds what a file may unfold to: a table repeats its header in
// every row, and a compressed file can hold far more than its size.
const maxTextBytes = 256 << 20

var errTooMuchText = fmt.Errorf("holds more than %d MiB of text; split it into several files", maxTextBytes>>20)

// A piece is a passage or a row. It takes a tenth of the room of its entry.
type piece struct {
	text, title string
	first, last int // its place, in the unit of its cutting
}

// A cutting is a file cut into pieces.
type cutting struct {
	unit    string
	pieces  []piece
	leftOut []string // what of the file is in no piece, if a person should know
	lost    []string // text that it holds, but that could not be read
	bytes   int      // of its rows
}

func (c *cutting) addRow(number int, text string) error {
	switch c.bytes += len(text); {
	case len(text) > blackboard.MaxEntryBytes:
		return fmt.Errorf("row %d holds more than %d MiB, the limit of an entry", number, blackboard.MaxEntryBytes>>20)
	case c.bytes > maxTextBytes:
		return errTooMuchText
	case len(c.pieces) == maxFileLines:
		return errTooLarge
	case strings.TrimSpace(text) != "":
		c.pieces = append(c.pieces, piece{text: text, first: number, last: number})
	}
	return nil
}

// entries gives each piece the key "<source>#<n>".
func (c cutting) entries(source string) iter.Seq[blackboard.Entry] {
	return func(yield func(blackboard.Entry) bool) {
		for i, p := range c.pieces {
			if !yield(blackboard.Entry{
				Kind: blackboard.KindPassage, Text: p.text, Title: p.title, Key: fmt.Sprintf("%s#%d", source, i+1),
				Source: source, Unit: c.unit, Line: p.first, EndLine: p.last,
			}) {
				return
			}
		}
	}
}
