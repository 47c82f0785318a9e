package documents

import (
	"slices"
	"strings"
	"unicode"
)

// chunkCode cuts source code at its declarations. Small ones share a passage, and
// one that exceeds size shares none with what is outside it.
func (s syntax) chunkCode(text string, size int) []chunk {
	var chunks []chunk
	lines := lineCounter{text: text}
	for _, p := range s.outline(text).passages(text, size) {
		chunks = append(chunks, newChunk(p.span, p.title(), &lines))
	}
	return chunks
}

// A codePassage is a stretch of code and the declarations that it holds or is part of.
type codePassage struct {
	span
	names []string
}

// maxTitleBytes keeps a title of many tiny declarations within an entry's limit.
const maxTitleBytes = 400

// title lists as many of the names as fit.
func (p codePassage) title() string {
	title := strings.Join(p.names, ", ")
	if len(title) > maxTitleBytes {
		title = title[:strings.LastIndex(title[:maxTitleBytes], ", ")]
	}
	return title
}

// passages cuts d into the declarations inside it and the text between them, and
// joins those that fit together.
func (d *declaration) passages(text string, size int) []codePassage {
	var all []codePassage
	closed := 0 // passages that end an inner declaration which was cut
	add := func(s span, names []string) {
		switch fits := len(all) > 0 && s.end-all[len(all)-1].start <= size; {
		case fits && !strings.ContainsFunc(s.in(text), unicode.IsLetter): // closing brackets
			names = nil
		case !fits || len(all) == closed:
			all = append(all, codePassage{span: s})
		}
		last := &all[len(all)-1]
		last.end = s.end
		for _, name := range names {
			if name != "" && !slices.Contains(last.names, name) {
				last.names = append(last.names, name)
			}
		}
	}
	addOwn := func(own span) {
		for _, s := range merge(own.in(text), paragraphs(own.in(text)), size) {
			s, name := span{own.start + s.start, own.start + s.end}, d.name
			if s.end <= d.code { // so that search can tell which passage has the signature
				name += " (comment)"
			}
			add(s, []string{name})
		}
	}

	from := d.start
	for _, inner := range d.inner {
		addOwn(span{from, inner.start})
		from = inner.end
		if s := inner.trim(text); s.end-s.start <= size {
			add(s, inner.names())
		} else {
			all = append(all, inner.passages(text, size)...)
			closed = len(all)
		}
	}
	addOwn(span{from, d.end})
	return all
}

// names returns the name of d and of all that it holds, in order.
func (d *declaration) names() []string {
	names := []string{d.name}
	for _, inner := range d.inner {
		names = append(names, inner.names()...)
	}
	return names
}
