package documents

import (
	"slices"
	"strings"
	"unicode"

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
