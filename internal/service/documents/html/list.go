package html

import (
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

const bullet = "- "

// A list is one that is open.
type list struct {
	format     string // as content.Numeral names it; empty for bullets
	next, step int
	countdown  int // its index in listLengths, if it counts down
}

// numberFormats are by the value of the attribute "type", or of list-style-type.
var numberFormats = map[string]string{
	"1": "decimal", "a": "lowerAlpha", "A": "upperAlpha", "i": "lowerRoman", "I": "upperRoman",
	"decimal": "decimal", "decimal-leading-zero": "decimalZero", "lower-greek": "lowerGreek",
	"lower-alpha": "lowerAlpha", "lower-latin": "lowerAlpha", "upper-alpha": "upperAlpha", "upper-latin": "upperAlpha",
	"lower-roman": "lowerRoman", "upper-roman": "upperRoman",
	"hangul": "ganada", "hangul-consonant": "chosung", "cjk-decimal": "ideographDigital", "cjk-ideographic": "chineseCountingThousand",
	"katakana": "aiueo", "katakana-iroha": "iroha",
	"none": "", "disc": "", "circle": "", "square": "",
}

// formatOf returns the format that a list or an item asks for, in its CSS or else in its tag.
func formatOf(t tag, css, inherited string) string {
	for _, name := range append(strings.Fields(css), t.attr("type")) {
		if format, ok := numberFormats[name]; ok {
			return format
		}
	}
	return inherited
}

func (r *reader) newList(t tag, css string) *list {
	if t.name != "ol" {
		return &list{format: formatOf(t, css, ""), next: 1, step: 1}
	}
	l := &list{format: formatOf(t, css, "decimal"), next: 1, step: 1}
	if t.has("reversed") {
		if r.countdowns++; r.countdowns > len(r.listLengths) {
			r.listLengths, r.needsSecondPass = append(r.listLengths, 0), true
		}
		l.next, l.step, l.countdown = r.listLengths[r.countdowns-1], -1, r.countdowns-1
	}
	l.next = t.number("start", l.next)
	return l
}

func (r *reader) startItem(l *list, t tag, css string) {
	const longestMarker = 60
	if r.marker == bullet || len(r.marker) > longestMarker || r.nearest("li") == 0 { // else it opens an item that has a number
		r.marker = ""
	}
	if l == nil {
		r.marker += bullet
		return
	}
	number := t.number("value", l.next)
	if l.next = number + l.step; l.step < 0 {
		r.listLengths[l.countdown]++
	}
	if format := formatOf(t, css, l.format); format != "" {
		r.marker += content.Numeral(number, format) + ". "
	} else {
		r.marker += bullet
	}
}
