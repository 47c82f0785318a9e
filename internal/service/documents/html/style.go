package html

import (
	"regexp"
	"slices"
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

// A sheet holds a page's rules by their selectors. The simple ones are "p", ".old", "p.old" and "#price".
type sheet struct {
	rules map[string]declarations
	count int64

	// The selectors that strike text out within other elements, as ".price > .old" does, by their
	// last part. Each is the parts before that.
	nested map[string][][]string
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
	const maxRules, maxNested = 100_000, 8
	if d == (declarations{}) {
		return
	} else if s.rules == nil {
		s.rules, s.nested = map[string]declarations{}, map[string][][]string{}
	}
	s.count++
	for selector := range strings.SplitSeq(selectors, ",") {
		parts := strings.Fields(strings.ReplaceAll(selector, ">", " > "))
		if len(parts) == 0 || len(s.rules)+len(s.nested) >= maxRules {
			continue
		}
		for i, part := range parts {
			end := strings.IndexAny(part+".", ".#")
			parts[i] = strings.ToLower(part[:end]) + part[end:]
		}
		switch outer, own := parts[:len(parts)-1], parts[len(parts)-1]; {
		case len(outer) == 0:
			rule := s.rules[own]
			rule.merge(d, s.count)
			s.rules[own] = rule
		case d.strikes() && len(s.nested[own]) < maxNested && len(outer) < maxNested:
			s.nested[own] = append(s.nested[own], outer)
		}
	}
}

func (d *declarations) strikes() bool { return strings.Contains(d[decoration].value, "line-through") }

// selectors returns the simple selectors that match a tag, with the rank of each.
func (t tag) selectors() (all []selector) {
	const longestName, mostClasses = 20, 64 // they bound the work on one tag
	all = []selector{{t.name, 0}}
	add := func(text string, rank int64) {
		if all = append(all, selector{text, rank}); len(t.name) <= longestName {
			all = append(all, selector{t.name + text, rank + classRank/2})
		}
	}
	if id := t.attr("id"); id != "" {
		add("#"+id, idRank)
	}
	for class := range strings.FieldsSeq(t.attr("class")) {
		if len(all) <= 2*mostClasses {
			add("."+class, classRank)
		}
	}
	return all
}

type selector struct {
	text string
	rank int64
}

// declarations returns those that hold for an element within those that are open.
func (s *sheet) declarations(t tag, selectors []selector, open *elements) (d declarations) {
	for _, one := range selectors {
		d.merge(s.rules[one.text], one.rank)
		if slices.ContainsFunc(s.nested[one.text], open.match) {
			d.merge(declarations{decoration: {value: "line-through"}}, one.rank+classRank)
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
	e.style.Struck = e.style.Struck || e.name == "del" || d.strikes()
	e.style.Raised = e.style.Raised || e.name == "sup" || aligned == "super"
	e.style.Lowered = e.style.Lowered || e.name == "sub" || aligned == "sub"
	e.bold = e.bold || e.name == "b" || e.name == "strong" || boldWeights[d[weight].value]
}

var boldWeights = set("bold bolder 600 700 800 900")
