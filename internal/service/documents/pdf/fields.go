package pdf

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A field is a place in a form, or a note typed onto the page.
type field struct {
	box
	name   string // for when it has no printed label
	value  string // empty if it was not filled in
	option string // what a radio button stands for
	tick   bool   // it is a check box or a radio button, whose label usually follows it
}

// fieldSize stands in for the font size of a field, which is often left to the viewer.
const fieldSize = 10

// phrase returns the field's value as text in its first line.
func (f field) phrase(order int) *phrase {
	baseline := min(f.y.middle(), f.y.lo+1.2*fieldSize) + 0.3*fieldSize
	p := newPhrase([]piece{{box: f.box, text: f.value, before: " ", baseline: baseline, size: fieldSize}})
	p.order, p.field = order, &f
	return p
}

// placeFields moves each field that is in no table into the text of its label. One with no label
// gets a line of its own, with its name. Fields come last among phrases.
func placeFields(phrases []*phrase, owners []*table) (placed []*phrase) {
	first := slices.IndexFunc(phrases, (*phrase).isField)
	if first < 0 {
		return phrases
	}
	printed, following := phrases[:first], map[*phrase][]*phrase{}
	n := newNeighbours(phrases)
	labels := map[*phrase]*phrase{}
	for _, f := range slices.Concat(linesOf(phrases[first:])...) {
		label := n.labelOf(f, labels)
		if f.field.option != "" && owners[f.order] == nil && (label == nil || label.isLabel()) { // nothing printed names it
			f.text += " " + f.field.option
			f.pieces[0].text = f.text
		}
		if owners[f.order] == nil && label != nil && owners[label.order] == nil {
			labels[f] = label
			label.insert(f)
			continue
		}
		if owners[f.order] == nil {
			if f.text == "" {
				continue
			}
			if f.pieces[0].before = "\n"; f.field.name != "" {
				f.pieces[0].text = strings.TrimRight(f.field.name, ": ") + ": " + f.text
			}
		}
		above := n.printedBefore(f)
		following[above] = append(following[above], f)
	}
	placed = following[nil]
	for _, p := range printed {
		placed = append(append(placed, p), following[p]...)
	}
	return placed
}

// pairFlattened handles a form that was printed to PDF, whose values are ordinary text but are drawn
// after all the labels. It moves each into the label on its left.
func pairFlattened(phrases []*phrase, owners []*table) []*phrase {
	isPrompt := func(i int) bool {
		return 0 <= i && i < len(phrases) && owners[i] == nil && !phrases[i].isField() && len(phrases[i].pieces) <= 8 &&
			(phrases[i].isLabel() || strings.HasSuffix(phrases[i].text, "___"))
	}
	moved := map[*phrase]bool{}
	for _, l := range linesOf(phrases) {
		for i, value := range l[1:] {
			label := l[i].order
			amongPrompts := isPrompt(label) && (isPrompt(label-1) || isPrompt(label+1))
			if amongPrompts && value.order > label+1 && owners[value.order] == nil && !value.isField() && !isPrompt(value.order) &&
				value.x.gap(l[i].x) < 20*value.size && !phrases[value.order-1].wrapsInto(value) {
				value.pieces[0].before, moved[value] = " ", true
				l[i].pieces = slices.Concat(l[i].pieces, value.pieces)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(phrases), func(p *phrase) bool { return moved[p] })
}

// insert puts a field's value into its label: where it stands if they share a line, or else last.
func (p *phrase) insert(f *phrase) {
	if f.text == "" {
		return
	}
	value, at := f.pieces[0], len(p.pieces)
	if f.y.contains(p.y.middle()) {
		for at > 0 && p.pieces[at-1].x.lo > f.x.middle() && p.pieces[at-1].y.overlaps(f.y) {
			at--
		}
	}
	if at < len(p.pieces) {
		if at == 0 {
			value.before = p.pieces[0].before
		}
		p.pieces[at].before = " "
	}
	p.pieces = slices.Insert(slices.Clip(p.pieces), at, value)
}

// neighbours are the phrases of a page, sorted from the top.
type neighbours []*phrase

func newNeighbours(phrases []*phrase) neighbours {
	return slices.SortedStableFunc(slices.Values(phrases), func(a, b *phrase) int { return cmp.Compare(a.y.middle(), b.y.middle()) })
}

// within returns the phrases whose middle lies in a band of the page.
func (n neighbours) within(band span) neighbours {
	const most = 500 // keeps the search linear on a page of heaped-up text
	find := func(y float64) int {
		i, _ := slices.BinarySearchFunc(n, y, func(p *phrase, y float64) int { return cmp.Compare(p.y.middle(), y) })
		return i
	}
	start := find(band.lo)
	return n[start:max(start, min(find(band.hi), start+most))]
}

// nearest returns the phrase at the least distance, up to limit.
func (n neighbours) nearest(limit float64, distance func(*phrase) float64) (found *phrase) {
	for _, p := range n {
		if d := distance(p); d < limit {
			found, limit = p, d
		}
	}
	return found
}

// labelOf returns the printed text that a field belongs to, or nil. labels holds the answers for
// the fields before it.
func (n neighbours) labelOf(f *phrase, labels map[*phrase]*phrase) *phrase {
	far := math.Inf(1)
	beside := func(side float64) func(*phrase) float64 {
		return func(p *phrase) float64 {
			if p == f || (p.x.middle()-f.x.middle())*side < 0 && !p.x.overlaps(f.x) {
				return far
			}
			return p.x.gap(f.x)
		}
	}
	stacked := func(p *phrase) float64 {
		if p.isField() || !p.x.overlaps(f.x) {
			return far
		}
		return p.y.gap(f.y) + math.Abs(p.x.lo-f.x.lo)/100
	}
	level := n.within(f.y.grow(2))
	left, right := level.nearest(far, beside(-1)), level.nearest(3*fieldSize, beside(1))
	above := n.within(span{f.y.lo - 2.5*fieldSize, f.y.lo}).nearest(1.5*fieldSize, stacked)
	below := n.within(span{f.y.hi, f.y.hi + 2*fieldSize}).nearest(0.8*fieldSize, stacked)
	if left != nil && left.isField() {
		if left.x.gap(f.x) < fieldSize && !f.field.tick && above == nil && f.x.length() < 5*fieldSize {
			return labels[left] // the next box of a date or a code
		}
		left = nil
	}
	if right != nil && right.isField() {
		right = nil
	}
	switch {
	case f.field.tick && right != nil && !right.isLabel() && (left == nil || left.isLabel() || right.x.gap(f.x) <= left.x.gap(f.x)):
		return right
	case left != nil && (left.isLabel() || above == nil || left.x.gap(f.x) < 3*fieldSize || !near(above.x.lo, f.x.lo, fieldSize)):
		return left
	case above != nil && (below == nil || above.isLabel() || above.y.gap(f.y) <= below.y.gap(f.y)):
		return above
	}
	return cmp.Or(below, right)
}

// printedBefore returns the last printed phrase that is not below the field, or nil.
func (n neighbours) printedBefore(f *phrase) *phrase {
	const tries = 500
	end, _ := slices.BinarySearchFunc(n, f.baseline, func(p *phrase, y float64) int { return cmp.Compare(p.y.middle(), y) })
	for _, p := range slices.Backward(n[max(0, end-tries):end]) {
		if !p.isField() {
			return p
		}
	}
	return nil
}
