package html

import (
	"regexp"
	"strings"
)

// The properties of CSS that bear on meaning.
const (
	decoration = iota
	alignment
	weight
	listType
	propertyCount
)

var properties = map[string]int{
	"text-decoration": decoration, "text-decoration-line": decoration, "vertical-align": alignment,
	"font-weight": weight, "list-style-type": listType, "list-style": listType,
}

// declarations hold a value for each property. One that is not set is empty.
type declarations [propertyCount]declaration

type declaration struct {
	value string
	rank  int64 // the highest wins
}

// What adds to a declaration's rank, beside its place in the page.
const (
	classRank = 1 << (32 + iota)
	idRank
	inlineRank
	importantRank
)

func parseDeclarations(text string) (d declarations) {
	const longestValue = 100
	for one := range strings.SplitSeq(strings.ToLower(text), ";") {
		name, value, _ := strings.Cut(one, ":")
		value, _, important := strings.Cut(value, "!")
		if p, ok := properties[strings.TrimSpace(name)]; ok && len(value) <= longestValue {
			if d[p] = (declaration{value: strings.TrimSpace(value)}); important {
				d[p].rank = importantRank
			}
		}
	}
	return d
}

// merge takes those of other that win, with rank added to theirs.
func (d *declarations) merge(other declarations, rank int64) {
	for p, o := range other {
		if o.rank += rank; o.value != "" && o.rank >= d[p].rank {
			d[p] = o
		}
	}
}

// A sheet holds a page's rules by their selectors. Only simple ones are ever looked up:
// "p", ".old", "p.old" and "#price".
type sheet struct {
	rules map[string]declarations
	count int64
}

var comments = regexp.MustCompile(`(?s)/\*.*?(\*/|$)|<!--|-->`)

// add reads the text of a style element. It passes over the rules within others, such as those
// for print or for small screens.
func (s *sheet) add(css string) {
	css = comments.ReplaceAllString(css, "")
	var selectors string
	for depth := 0; ; {
		i := strings.IndexAny(css, "{}")
		switch {
		case i < 0:
			return
		case css[i] == '{':
			if depth++; depth == 1 {
				selectors = css[strings.LastIndexByte(css[:i], ';')+1 : i]
			} else {
				selectors = ""
			}
		case depth > 0:
			s.addRule(selectors, parseDeclarations(css[:i]))
			depth, selectors = depth-1, ""
		}
		css = css[i+1:]
	}
}

func (s *sheet) addRule(selectors string, d declarations) {
	const maxRules = 100_000
	if d == (declarations{}) {
		return
	} else if s.rules == nil {
		s.rules = map[string]declarations{}
	}
	s.count++
	for selector := range strings.SplitSeq(selectors, ",") {
		selector = strings.TrimSpace(selector)
		if i := strings.IndexAny(selector+".", ".#"); len(s.rules) < maxRules {
			selector = strings.ToLower(selector[:i]) + selector[i:]
			rule := s.rules[selector]
			rule.merge(d, s.count)
			s.rules[selector] = rule
		}
	}
}

// declarations returns those that hold for an element.
func (s *sheet) declarations(t tag) (d declarations) {
	const longestName = 20 // of a tag that a rule may name, since it is joined to each class
	match := func(selector string, rank int64) {
		if d.merge(s.rules[selector], rank); len(t.name) <= longestName {
			d.merge(s.rules[t.name+selector], rank+classRank/2)
		}
	}
	if s.rules != nil {
		d.merge(s.rules[t.name], 0)
		for class := range strings.FieldsSeq(t.attr("class")) {
			match("."+class, classRank)
		}
		if id := t.attr("id"); id != "" {
			match("#"+id, idRank)
		}
	}
	if inline := t.attr("style"); inline != "" {
		d.merge(parseDeclarations(inline), inlineRank)
	}
	return d
}

// applyStyle adds an element's own style to what it inherits. A rule cannot undo what a tag
// means, since pages reset those tags only to draw them in another way.
func (e *element) applyStyle(d declarations) {
	aligned := d[alignment].value
	if tableTags[e.name] || blockTags[e.name] { // only text within a line can be raised
		aligned, e.style.Raised, e.style.Lowered = "", false, false
	}
	e.style.Struck = e.style.Struck || e.name == "del" || strings.Contains(d[decoration].value, "line-through")
	e.style.Raised = e.style.Raised || e.name == "sup" || aligned == "super"
	e.style.Lowered = e.style.Lowered || e.name == "sub" || aligned == "sub"
	e.bold = e.bold || e.name == "b" || e.name == "strong" || boldWeights[d[weight].value]
}

var boldWeights = set("bold bolder 600 700 800 900")
