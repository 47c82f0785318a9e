package html

import (
	"fmt"
	"slices"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// maxDepth is generous, since every tag that a page leaves open adds to the depth.
const maxDepth = 100_000

var errTooDeep = fmt.Errorf("is nested more than %d deep", maxDepth)

// An element is one that is open.
type element struct {
	name      string
	selectors []selector // those that match it, if the page has rules
	outer     int        // the index of the next element out with the same name, or zero
	context
}

// A context is what an element passes on to those within it.
type context struct {
	style  content.Style
	bold   bool
	isCopy bool // it draws the equation before it once more
	list   *list
	table  *table
	cell   *cell // outside any table, one stands for the page
	math   *mathNode
}

// elements are those that are open, outermost first. The first stands for the page.
type elements struct {
	open      []element
	innermost map[string]int // by name, so that no search takes longer in a deep page
	matching  map[string]int // how many each simple selector matches
}

func newElements() elements {
	return elements{[]element{{context: context{cell: new(cell)}}}, map[string]int{}, map[string]int{"html": 1, "body": 1}}
}

func (s *elements) top() *element { return &s.open[len(s.open)-1] }

func (s *elements) isOpen(name string) bool { return s.innermost[name] > 0 }

func (s *elements) count(e element, change int) {
	for _, one := range e.selectors {
		if s.matching[one.text] += change; s.matching[one.text] == 0 {
			delete(s.matching, one.text)
		}
	}
}

// match reports whether the outer parts of a selector, such as "ul", ".price", ">", are all open.
// Their order is not checked, but the part before a final ">" must be the parent.
func (s *elements) match(parts []string) bool {
	if n := len(parts) - 1; n > 0 && parts[n] == ">" && !slices.ContainsFunc(s.top().selectors, func(one selector) bool { return one.text == parts[n-1] }) {
		return false
	}
	return !slices.ContainsFunc(parts, func(part string) bool { return part != ">" && s.matching[part] == 0 })
}

// nearest returns the index of the innermost element with one of the names, or zero.
func (s *elements) nearest(names ...string) (index int) {
	for _, name := range names {
		index = max(index, s.innermost[name])
	}
	return index
}

var (
	// unpairedTags have no end tag, or none that a browser heeds.
	unpairedTags = set("area base br col embed hr img input link meta param source track wbr html head body")
	// strikeTags last until their end tag or the end of their cell, even past the end of a paragraph.
	strikeTags = set("s strike")
)

func (r *reader) push(e element) {
	switch {
	case unpairedTags[e.name]:
	case strikeTags[e.name]:
		e.cell.strikes++
	case len(r.open) > maxDepth:
		r.err = errTooDeep
	default:
		e.outer, r.innermost[e.name] = r.innermost[e.name], len(r.open)
		r.open = append(r.open, e)
		r.count(e, 1)
	}
}

// close handles an end tag. It reaches no element outside the table that it is in, and that of
// a span or the like none outside its block.
func (r *reader) close(name string) {
	switch cell := r.top().cell; {
	case strikeTags[name]:
		cell.strikes = max(cell.strikes-1, 0)
	case name == "table":
		r.closeWithin(0, name)
	case name == "td" || name == "th":
		r.closeWithin(r.nearest("table"), "td", "th")
	case headingLevel(name) > 0:
		r.closeWithin(r.nearest("table"), "title", "h1", "h2", "h3", "h4", "h5", "h6")
	case tableTags[name] || blockTags[name]:
		r.closeWithin(r.nearest("table"), name)
	case r.innermost[name] > r.nearest("table", "ol", "ul", "li"):
		r.closeFrom(r.innermost[name])
	}
}

// closeImplied closes the elements whose end tag may be left out before a start tag.
func (r *reader) closeImplied(t tag) {
	table := r.nearest("table")
	switch t.name {
	case "li":
		r.closeWithin(r.nearest("table", "ol", "ul", "menu"), "li")
	case "dd", "dt":
		r.closeWithin(r.nearest("table", "dl"), "dd", "dt")
	case "option":
		r.closeWithin(table, "option")
	case "table":
		if r.nearest("td", "th", "caption") < table {
			r.closeFrom(table)
		}
	case "td", "th":
		r.closeInside(t, "tr")
	case "tr":
		r.closeInside(t, "tbody")
	case "thead", "tbody", "tfoot", "caption":
		r.closeInside(t, "table")
	}
	if blockTags[t.name] && t.name != "button" && t.name != "text" || t.name == "table" {
		r.closeWithin(r.nearest("table", "button"), "p")
	}
}

// closeInside makes the part of a table that t belongs in the innermost element. It opens one
// if the page left its start tag out.
func (r *reader) closeInside(t tag, parent string) {
	i := r.nearest(parent)
	if parent == "tbody" {
		i = r.nearest("thead", "tbody", "tfoot")
	}
	if i == 0 || i < r.nearest("table") {
		r.start(tag{name: parent, line: t.line})
	} else {
		r.closeFrom(i + 1)
	}
}

// closeWithin closes the innermost element with one of the names, if it is within the one at limit.
func (r *reader) closeWithin(limit int, names ...string) {
	if i := r.nearest(names...); i > limit {
		r.closeFrom(i)
	}
}

// closeFrom closes the element at an index, and those within it.
func (r *reader) closeFrom(index int) {
	for len(r.open) > index {
		e := *r.top()
		if tableTags[e.name] {
			r.flush()
		}
		r.open = r.open[:len(r.open)-1]
		r.count(e, -1)
		if r.innermost[e.name] = e.outer; e.outer == 0 {
			delete(r.innermost, e.name)
		}
		switch {
		case e.math != nil:
			r.endMath(e)
		case tableTags[e.name]:
			r.endTablePart(e)
		}
	}
}
