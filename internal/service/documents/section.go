package documents

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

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
// that exceeds the size, since a heading alone answers nothing.
func (s section) spans(c cutter, text string) []span {
	headings, body := c.merge(text, s.headings), c.merge(text, s.body)
	if last := len(headings) - 1; last >= 0 && len(body) > 0 {
		if gap := body[0].start - headings[last].end; gap <= max(c.size, chunkBytes) {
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

func (p headingPath) title() string { return strings.Join(p.names(), " > ") }

func (p headingPath) names() (names []string) {
	for _, b := range p.shown() {
		if b.heading != "" {
			names = append(names, b.heading)
		}
	}
	return names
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

// joinTitles puts a heading above a title, if there is room.
func joinTitles(above, title string) string {
	const maxBytes = 1024 // of an entry's title
	switch {
	case title == "":
		return above
	case above == "" || len(above)+len(" > ")+len(title) > maxBytes:
		return title
	}
	return above + " > " + title
}
