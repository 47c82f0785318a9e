package office

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

const (
	listLevels = 9
	bullet     = "- "
)

// A listItem says which list a paragraph is in. The level may be left to its style.
type listItem struct{ list, level string }

// with returns the item under the properties of a paragraph.
func (i listItem) with(properties *node) listItem {
	return listItem{cmp.Or(properties.val("numPr", "numId"), i.list), cmp.Or(properties.val("numPr", "ilvl"), i.level)}
}

// numbering is a file's lists by their ids, with how far each has counted.
type numbering map[string]*list

type list struct {
	levels   [listLevels]*level
	starts   [listLevels]int
	restarts [listLevels]bool     // the level starts again when this list first uses it
	counters *[listLevels]counter // shared by the lists of one definition
}

type level struct {
	pattern, format string // such as "%1.%2" and "lowerRoman"
	style           string // the paragraph style that is tied to it
	restartAfter    int    // it starts again after an item of this many outermost levels
	legal           bool   // all of its numbers are in digits
}

type counter struct {
	value   int
	running bool
}

func readNumbering(root *node, s styles) numbering {
	definitions, byStyle, uses := map[string]*list{}, map[string]*list{}, map[string]string{}
	for n := range root.all("abstractNum") {
		l := &list{counters: new([listLevels]counter)}
		for lvl := range n.all("lvl") {
			l.define(lvl.attr("ilvl"), lvl)
		}
		if definitions[n.attr("abstractNumId")] = l; n.val("styleLink") != "" {
			byStyle[n.val("styleLink")] = l
		}
	}
	for n := range root.all("num") {
		uses[n.attr("numId")] = n.val("abstractNumId")
	}
	for n := range root.all("abstractNum") { // one may only point to the definition of a list style
		if style := n.val("numStyleLink"); style != "" {
			id := n.attr("abstractNumId")
			definitions[id] = cmp.Or(byStyle[style], definitions[uses[s.byID[style].list.list]], definitions[id])
		}
	}

	lists := numbering{}
	for n := range root.all("num") {
		if definition := definitions[n.val("abstractNumId")]; definition != nil {
			lists[n.attr("numId")] = definition.overridden(n)
		}
	}
	return lists
}

func (l *list) define(index string, n *node) {
	i := integer(index, 0)
	if n == nil || i < 0 || i >= listLevels {
		return
	}
	l.levels[i] = &level{
		pattern:      n.val("lvlText"),
		format:       cmp.Or(n.child("numFmt").attr("format"), n.val("numFmt")),
		style:        n.val("pStyle"),
		restartAfter: integer(n.val("lvlRestart"), i),
		legal:        n.on("isLgl"),
	}
	l.starts[i] = integer(n.val("start"), 0)
}

func (l list) overridden(num *node) *list {
	for n := range num.all("lvlOverride") {
		l.define(n.attr("ilvl"), n.child("lvl"))
		if i := integer(n.attr("ilvl"), 0); i >= 0 && i < listLevels && n.child("startOverride") != nil {
			l.starts[i], l.restarts[i] = integer(n.val("startOverride"), 0), true
		}
	}
	return &l
}

// next counts a paragraph, and returns what Word shows before it, such as "2.1 ".
func (n numbering) next(item listItem, style string) string {
	if n == nil || item.list == "" || item.list == "0" {
		return ""
	}
	l := n[item.list]
	if l == nil {
		return bullet
	}
	tied := slices.IndexFunc(l.levels[:], func(v *level) bool { return v != nil && v.style != "" && v.style == style })
	i := integer(item.level, max(tied, 0))
	if i < 0 || i >= listLevels || l.levels[i] == nil {
		return bullet
	}
	if l.advance(i); l.levels[i].format == "bullet" {
		return bullet
	}
	if label := strings.TrimSpace(l.label(l.levels[i])); label != "" {
		return label + " "
	}
	return ""
}

func (l *list) advance(item int) {
	for i, v := range l.levels {
		switch c := &l.counters[i]; {
		case i > item:
			c.running = c.running && v != nil && item >= v.restartAfter
		case !c.running || i == item && l.restarts[i]: // a level that was skipped counts as begun
			*c, l.restarts[i] = counter{l.starts[i], true}, false
		case i == item:
			c.value++
		}
	}
}

// label fills in a level's pattern.
func (l *list) label(v *level) string {
	var label strings.Builder
	for rest := v.pattern; rest != ""; rest = rest[1:] {
		if len(rest) < 2 || rest[0] != '%' || rest[1] < '1' || rest[1] > '9' {
			label.WriteByte(rest[0])
			continue
		}
		rest = rest[1:]
		if i := rest[0] - '1'; l.levels[i] != nil {
			label.WriteString(numeral(l.counters[i].value, l.levels[i].format, v.legal))
		}
	}
	return label.String()
}

func numeral(n int, format string, legal bool) string {
	sample, _, isCustom := strings.Cut(format, ",") // such as "001, 002, 003, ..."
	switch {
	case format == "none" || format == "bullet":
		return ""
	case isCustom && len(sample) <= len("00001") && strings.TrimLeft(sample, "0") == "1":
		return fmt.Sprintf("%0*d", len(sample), n)
	case legal && format != "decimalZero":
		format = "decimal"
	}
	return content.Numeral(n, format)
}
