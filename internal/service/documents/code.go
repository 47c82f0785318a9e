package documents

import (
	"slices"
	"strings"
	"unicode"
)

// cut cuts source code at its declarations. Small ones share a passage, and
// one that exceeds the size shares none with what is outside it.
func (s syntax) cut(c cutter, text string) []chunk {
	code := codeCutter{cutter: c, code: text}
	code.add(s.outline(text))

	var chunks []chunk
	lines := lineCounter{text: text}
	for _, p := range c.isolateRetracted(text, code.passages) {
		chunks = append(chunks, newChunk(p, code.titleOf(p), &lines))
	}
	return chunks
}

type codeCutter struct {
	cutter
	code     string
	passages []span
	pieces   []codePiece // in order
}

// A codePiece is a declaration that fits in a passage, or some text between declarations.
type codePiece struct {
	span
	names []string // of the declarations that it holds or is part of
}

// add cuts d into the declarations inside it and the text between them, and
// joins those that fit together.
func (c *codeCutter) add(d *declaration) {
	var run []block // the pieces since the last declaration that was cut
	addPiece := func(s span, names []string) {
		if last := len(c.passages) - 1; !strings.ContainsFunc(s.in(c.code), unicode.IsLetter) { // closing brackets
			if names = nil; len(run) == 0 && last >= 0 && s.end-c.passages[last].start <= c.size {
				c.passages[last].end = s.end
				return
			}
		}
		run, c.pieces = append(run, block{span: s}), append(c.pieces, codePiece{s, names})
	}
	addOwn := func(own span) {
		for _, s := range c.merge(own.in(c.code), paragraphs(own.in(c.code))) {
			s, name := span{own.start + s.start, own.start + s.end}, d.name
			if s.end <= d.code { // so that search can tell which passage has the signature
				name += " (comment)"
			}
			addPiece(s, []string{name})
		}
	}
	endRun := func() { c.passages, run = append(c.passages, c.merge(c.code, run)...), nil }

	from := d.start
	for _, inner := range d.inner {
		addOwn(span{from, inner.start})
		from = inner.end
		if s := inner.trim(c.code); s.end-s.start <= c.size {
			addPiece(s, inner.names())
		} else {
			endRun()
			c.add(inner)
		}
	}
	addOwn(span{from, d.end})
	endRun()
}

// maxTitleBytes keeps a title of many tiny declarations within an entry's limit.
const maxTitleBytes = 400

// titleOf lists as many of the names in a passage as fit. It must be called for the passages in order.
func (c *codeCutter) titleOf(p span) string {
	var names []string
	for ; len(c.pieces) > 0 && c.pieces[0].start < p.end; c.pieces = c.pieces[1:] {
		for _, name := range c.pieces[0].names {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if c.pieces[0].end > p.end {
			break
		}
	}
	title := strings.Join(names, ", ")
	if len(title) > maxTitleBytes {
		title = title[:strings.LastIndex(title[:maxTitleBytes], ", ")]
	}
	return title
}

// names returns the name of d and of all that it holds, in order.
func (d *declaration) names() []string {
	names := []string{d.name}
	for _, inner := range d.inner {
		names = append(names, inner.names()...)
	}
	return names
}
