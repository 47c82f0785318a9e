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
