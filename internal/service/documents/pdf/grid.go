package pdf

import (
	"cmp"
	"slices"
	"sort"
)

// maxCrossings bounds the search for grids. A page with more is a drawing.
const maxCrossings = 250_000

// A grid is the positions of rules that meet each other.
type grid struct{ xs, ys []float64 }

func gridsOf(horizontal, vertical rules) (grids []grid) {
	if len(horizontal)*len(vertical) > maxCrossings {
		return nil
	}
	sides := [2]rules{slices.Clone(horizontal), slices.Clone(vertical)}
	for len(sides[0]) > 0 {
		var joined [2]rules
		var gather func(r rule, side int)
		gather = func(r rule, side int) {
			joined[side] = append(joined[side], r)
			var met rules
			sides[1-side] = slices.DeleteFunc(sides[1-side], func(other rule) bool {
				meets := r.along.grow(ruleSlack).contains(other.at) && other.along.grow(ruleSlack).contains(r.at)
				if meets {
					met = append(met, other)
				}
				return meets
			})
			for _, other := range met {
				gather(other, 1-side)
			}
		}
		first := sides[0][0]
		sides[0] = sides[0][1:]
		gather(first, 0)
		if g := (grid{edges(joined[1], joined[0]), edges(joined[0], joined[1])}); len(g.xs) > 2 && len(g.ys) > 1 && len(joined[1]) > 0 {
			grids = append(grids, g)
		}
	}
	return grids
}

// edges returns the positions of some rules, and of the ends of those that cross them, since a
// table need not have a frame.
func edges(parallel, crossing rules) (at []float64) {
	if len(crossing) == 0 {
		return nil
	}
	reach := crossing[0].along
	for _, r := range crossing {
		reach = reach.union(r.along)
	}
	at = []float64{reach.lo, reach.hi}
	for _, r := range parallel {
		at = append(at, r.at)
	}
	slices.Sort(at)
	return slices.CompactFunc(at, func(a, b float64) bool { return near(a, b, 1.5*ruleSlack) })
}

// ruledCells returns the cells that hold text, by row. A cell extends as far as no rule stops it.
func (f *tableFinder) ruledCells(g grid) [][]cell {
	width, height := len(g.xs)-1, len(g.ys)-1
	places := make([][]*phrase, width*height)
	for _, p := range f.free() {
		x, y := sort.SearchFloat64s(g.xs, p.x.middle())-1, sort.SearchFloat64s(g.ys, p.y.middle())-1
		if 0 <= x && x < width && 0 <= y && y < height {
			places[y*width+x] = append(places[y*width+x], p)
		}
	}
	around := func(at float64) span { return span{at, at}.grow(2 * ruleSlack) }
	wall := func(x, y int) bool { return f.vertical.cross(around(g.xs[x]), (g.ys[y]+g.ys[y+1])/2) }
	opensUp := func(c cell, y int) bool {
		for x := c.start; x < c.end; x++ {
			if f.horizontal.cross(around(g.ys[y]), (g.xs[x]+g.xs[x+1])/2) || x > c.start && wall(x, y) {
				return false
			}
		}
		return true
	}

	rows, coveredUntil := make([][]cell, height), make([]int, width)
	for y := range height {
		for x := 0; x < width; x++ {
			if coveredUntil[x] > y {
				continue
			}
			c := cell{start: x, end: x + 1}
			for c.end < width && coveredUntil[c.end] <= y && !wall(c.end, y) {
				c.end++
			}
			for y+c.extraRows+1 < height && opensUp(c, y+c.extraRows+1) {
				c.extraRows++
			}
			parts := map[int][]cell{} // by row
			for at := y; at <= y+c.extraRows; at++ {
				for x := c.start; x < c.end; x++ {
					coveredUntil[x] = at + 1
					if held := places[at*width+x]; held != nil {
						c.phrases = append(c.phrases, held...)
						parts[at] = append(parts[at], cell{start: x, end: x + 1, phrases: inReadingOrder(held)})
					}
				}
			}
			if c.phrases = inReadingOrder(c.phrases); holdsColumns(c) || holdsRows(c) { // not merged, only unruled
				for at, cells := range parts {
					rows[at] = append(rows[at], cells...)
				}
			} else if len(c.phrases) > 0 {
				rows[y] = append(rows[y], c)
			}
		}
		slices.SortFunc(rows[y], func(a, b cell) int { return cmp.Compare(a.start, b.start) })
	}
	return rows
}

func inReadingOrder(phrases []*phrase) []*phrase {
	if slices.ContainsFunc(phrases, (*phrase).isAskew) {
		return phrases
	}
	return slices.Concat(linesOf(phrases)...)
}
