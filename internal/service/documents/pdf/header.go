package pdf

import (
	"math"
	"slices"
)

// headerLines counts the lines that name the columns: the first, and those that wrap or divide it.
func headerLines(lines []line) int {
	const most = 4
	figures := slices.ContainsFunc(lines[1:min(len(lines), 2*most)], line.hasValues)
	n := 1
	for ; n < min(most, len(lines)-1) && !lines[n].hasValues(); n++ {
		l, above := lines[n], lines[n-1]
		pitch, indented := l.pitch(above), l[0].x.lo > lines[0][0].x.hi
		aboveFigures := lines[n+1].hasValues() && (pitch < 0.87*lines[n+1].pitch(l) && len(l) > 1 || l[0].startsLow() && !lines[0][0].startsLow())
		wraps := pitch < 0.9 || pitch < 1.6 && (figures && indented || aboveFigures || len(l) < len(above) && l.carriesOn(above))
		divides := len(l) > len(above) && (figures || indented || len(l) > len(above)+1) || figures && indented && len(l) > 1
		if !wraps && !divides {
			break
		}
	}
	return n
}

// namesIn returns the line of a header that names single columns: the last if it divides headings
// above it, or else the fullest. all also has the headings beside those, which are not divided.
func namesIn(header []line) (names, all line) {
	names, above := last(header), slices.Concat(header[:len(header)-1]...)
	isNew := func(p *phrase) bool {
		return !slices.ContainsFunc(above, func(q *phrase) bool { return q.x.overlaps(p.x) })
	}
	if len(header) == 1 || len(names) < 2 || !slices.ContainsFunc(names[1:], isNew) {
		names = slices.MaxFunc(header, func(a, b line) int { return len(a) - len(b) })
		return names, names
	}
	width := boxAround(names).x
	if corner := header[0][0]; corner.x.hi < width.lo {
		all = line{corner}
	}
	return names, slices.Concat(all, names, slices.DeleteFunc(slices.Clone(header[0]), func(p *phrase) bool { return p.x.lo < width.hi }))
}

// name sets the header. names is its line from namesIn, and above may hold one more heading for some of
// them. It reports false if a line is no heading, but other text that stands above the table.
func (t *table) name(above, header []line, names line) bool {
	if len(above) == 1 && len(above[0]) == 1 {
		p := above[0][0]
		start, end, ok := t.headedBy(p, names)
		if ok && len(header) == 1 && start > 0 && p.x.lo > t.columns[start-1].hi && header[0].pitch(above[0]) < 2.4 && near(p.size, names.size(), 0.1*p.size) && !p.isLabel() && !p.isField() {
			t.header = append(t.header, cell{start: start, end: end, phrases: []*phrase{p}})
		}
	}
	for _, l := range header {
		if l[0].baseline >= names[0].baseline {
			t.header = append(t.header, cellsOf(l, t.columns)...)
			continue
		}
		// In a header that is set from the top, every name has a heading. One with nothing above it
		// belongs to the heading on its left, or on its right if headings are set right.
		fromTop := names[0].x.lo > t.columns[0].hi && len(l) > 1
		for i, p := range l {
			start, end, ok := t.headedBy(p, names)
			if !ok {
				return false
			}
			switch {
			case !fromTop || start == 0 || end > start+1:
			case i > 0 && start > last(t.header).end && near(p.x.hi, t.columns[start].hi, 1):
				start = last(t.header).end
			case near(p.x.lo, t.columns[start].lo, 1) || i > 0 && start == last(t.header).end && len(l) == 2:
				if end = len(t.columns); i+1 < len(l) {
					next, _, _ := t.headedBy(l[i+1], names)
					end = max(start+1, next)
				}
			}
			t.header = append(t.header, cell{start: start, end: end, phrases: []*phrase{p}})
		}
	}
	return true
}

// headedBy returns the columns that a heading above the names covers.
func (t *table) headedBy(heading *phrase, names line) (start, end int, ok bool) {
	// Names that repeat, as in "May June May June", show the groups whatever the alignment.
	for _, group := range repeatsIn(names) {
		if x := boxAround(group).x; x.grow(heading.size).contains(heading.x.middle()) {
			start, end = covered(t.columns, x)
			return start, end, true
		}
	}
	start, end = covered(t.columns, heading.x)
	below := slices.IndexFunc(names, func(name *phrase) bool { return name.x.overlaps(t.columns[start]) })
	if end == start+1 && (below < 0 && heading.x.overlaps(t.columns[start]) || below >= 0 && names[below].x.alignsWith(heading.x)) {
		return start, end, true
	}
	// Otherwise it is centred over the fewest columns that put it near their middle.
	offset := func(start, end int) float64 {
		return math.Abs(t.columns[start].union(t.columns[end-1]).middle() - heading.x.middle())
	}
	for width := max(2, end-start); width <= len(t.columns); width++ {
		for from := max(0, end-width); from <= start && from+width <= len(t.columns); from++ {
			if offset(from, from+width) < t.columns[from].union(t.columns[from+width-1]).length()/float64(4*width) {
				return from, from + width, true
			}
		}
	}
	return 0, 0, false
}

// repeatsIn returns the groups of names that start with one that recurs, if they have several each.
func repeatsIn(names line) [][]*phrase {
	for start, first := range names {
		groups := slices.Collect(runs(names[start:], func(_ []*phrase, next *phrase) bool { return next.text != first.text }))
		if n := len(groups); n > 1 && len(groups[n-2]) > 1 {
			groups[n-1] = groups[n-1][:min(len(groups[n-1]), len(groups[n-2]))]
			return groups
		}
	}
	return nil
}
