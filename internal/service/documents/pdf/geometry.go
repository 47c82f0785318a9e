package pdf

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// A span is a stretch along one axis, in points.
type span struct{ lo, hi float64 }

func between(a, b float64) span { return span{min(a, b), max(a, b)} }

func (s span) length() float64          { return s.hi - s.lo }
func (s span) middle() float64          { return (s.lo + s.hi) / 2 }
func (s span) contains(at float64) bool { return s.lo <= at && at <= s.hi }
func (s span) grow(by float64) span     { return span{s.lo - by, s.hi + by} }
func (s span) union(t span) span        { return span{min(s.lo, t.lo), max(s.hi, t.hi)} }
func (s span) overlaps(t span) bool     { return s.gap(t) < 0 }

// gap is the distance between two spans, which is negative if they overlap.
func (s span) gap(t span) float64 { return max(s.lo, t.lo) - min(s.hi, t.hi) }

// alignsWith reports whether two spans share their start, their end or their middle.
func (s span) alignsWith(t span) bool {
	const slack = 1.5
	return near(s.lo, t.lo, slack) || near(s.hi, t.hi, slack) || near(s.middle(), t.middle(), slack)
}

func near(a, b, slack float64) bool { return math.Abs(a-b) <= slack }

// A box is a rectangle. Once a page is turned upright, x grows to the right and y downwards.
type box struct{ x, y span }

func (b box) union(c box) box { return box{b.x.union(c.x), b.y.union(c.y)} }

// A matrix maps one system of coordinates to another, with the six numbers that PDF uses.
type matrix struct{ a, b, c, d, e, f float64 }

var mirror = matrix{a: -1, d: 1}

func (m matrix) point(x, y float64) (float64, float64) {
	return m.a*x + m.c*y + m.e, m.b*x + m.d*y + m.f
}

func (m matrix) box(b box) box {
	x0, y0 := m.point(b.x.lo, b.y.lo)
	x1, y1 := m.point(b.x.hi, b.y.hi)
	return box{between(x0, x1), between(y0, y1)}
}

// then returns the matrix that applies m first and n second.
func (m matrix) then(n matrix) matrix {
	e, f := n.point(m.e, m.f)
	return matrix{m.a*n.a + m.b*n.c, m.a*n.b + m.b*n.d, m.c*n.a + m.d*n.c, m.c*n.b + m.d*n.d, e, f}
}

// A rule is a thin straight line, horizontal or vertical.
type rule struct {
	at    float64 // its y if it is horizontal, or else its x
	along span
}

// ruleSlack is how far apart two lines can be and still look like one, or seem to meet.
const ruleSlack = 2.5

// rules run in one direction, and are sorted by their position across it.
type rules []rule

// rulesOf sorts thin boxes by direction, and joins those that continue each other.
func rulesOf(strokes []box) (horizontal, vertical rules) {
	for _, b := range strokes {
		if b.x.length() > b.y.length() {
			horizontal = append(horizontal, rule{b.y.middle(), b.x})
		} else {
			vertical = append(vertical, rule{b.x.middle(), b.y})
		}
	}
	return horizontal.joined(), vertical.joined()
}

func (rs rules) joined() (joined rules) {
	slices.SortFunc(rs, func(a, b rule) int { return cmp.Compare(a.at, b.at) })
	for level := range runs(rs, func(run []rule, next rule) bool { return near(run[0].at, next.at, 0.6) }) {
		at, start := level[0].at, len(joined)
		slices.SortFunc(level, func(a, b rule) int { return cmp.Compare(a.along.lo, b.along.lo) })
		for _, r := range level {
			if last := len(joined) - 1; last >= start && joined[last].along.gap(r.along) <= ruleSlack {
				joined[last].along = joined[last].along.union(r.along)
			} else {
				joined = append(joined, rule{at, r.along})
			}
		}
	}
	return joined
}

// find returns the index of a rule that lies within across and overlaps along, or -1.
func (rs rules) find(across, along span) int {
	const tries = 256 // more side by side are hatching, and would make the search quadratic
	first := sort.Search(len(rs), func(i int) bool { return rs[i].at >= across.lo })
	for i := first; i < min(len(rs), first+tries) && rs[i].at <= across.hi; i++ {
		if rs[i].along.overlaps(along) {
			return i
		}
	}
	return -1
}

// cross reports whether a rule lies within across and passes the given point along it.
func (rs rules) cross(across span, along float64) bool {
	return rs.find(across, span{along, along}.grow(0.1)) >= 0
}
