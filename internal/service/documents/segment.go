package documents

import (
	"slices"
	"sort"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// cut makes passages and rows of what a reader returned. It passes the reader's error on.
func (c cutter) cut(read content.Document, err error) (document, error) {
	if err != nil {
		return document{}, err
	}
	d := document{leftOut: read.LeftOut, unreadable: read.Unreadable}
	for _, s := range read.Segments {
		title := ""
		for _, heading := range s.Titles {
			title = joinTitles(title, shorten(heading))
		}
		from := len(d.chunks)
		if s.Rows {
			d.chunks = slices.Grow(d.chunks, len(s.Blocks))
			for _, b := range s.Blocks {
				d.chunks = append(d.chunks, chunk{text: clean(b.Text), first: b.First, last: b.Last, row: true})
			}
		} else {
			text, chunks := c.cutBlocks(s.Blocks)
			d.texts, d.chunks = append(d.texts, text), append(d.chunks, chunks...)
		}
		for i := from; i < len(d.chunks); i++ {
			p := &d.chunks[i]
			p.part, p.unit, p.title = shorten(s.Part), s.Unit, joinTitles(title, p.title)
		}
	}
	return d, nil
}

func clean(text string) string { return normalize(strings.ToValidUTF8(text, "\ufffd")) }

// A placedBlock says where in its file a block of a segment's text is.
type placedBlock struct {
	line, lines int // in the text
	first, last int // in the file
}

// positionOf returns the first and last position in the file of one of the block's lines.
func (b placedBlock) positionOf(line int) (first, last int) {
	if b.lines == b.last-b.first+1 { // its lines match the file's one to one
		return b.first + line - b.line, b.first + line - b.line
	}
	return b.first, b.last
}

// cutBlocks joins blocks into one text and cuts that. Its passages have their positions in the file.
func (c cutter) cutBlocks(read []content.Block) (string, []chunk) {
	var (
		text   strings.Builder
		blocks []block
		placed []placedBlock
		line   = 1
	)
	for _, r := range read {
		if r.Text = strings.Trim(clean(r.Text), "\n"); strings.TrimSpace(r.Text) == "" {
			continue
		}
		b := block{span: span{text.Len(), text.Len() + len(r.Text) + 1}, level: r.Level}
		if r.Level > 0 {
			b.heading = r.Text
		}
		if last := len(blocks) - 1; r.Continues && last >= 0 && blocks[last].level == 0 {
			blocks[last].end = b.end
		} else {
			blocks = append(blocks, b)
		}
		text.WriteString(r.Text)
		text.WriteByte('\n')
		placed = append(placed, placedBlock{line, strings.Count(r.Text, "\n") + 1, r.First, r.Last})
		line += placed[len(placed)-1].lines
	}

	positionOf := func(line int) (first, last int) {
		return placed[sort.Search(len(placed), func(i int) bool { return placed[i].line > line })-1].positionOf(line)
	}
	chunks := c.text(text.String(), blocks)
	for i, p := range chunks {
		chunks[i].first, _ = positionOf(p.first)
		_, chunks[i].last = positionOf(p.last)
		chunks[i].last = max(chunks[i].first, chunks[i].last)
	}
	return text.String(), chunks
}
