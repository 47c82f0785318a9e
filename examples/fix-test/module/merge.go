package calendar

import (
	"cmp"
	"slices"
)

// merge returns the fewest spans that cover the same time, in order.
func merge(spans []Span) []Span {
	byStart := func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }
	var merged []Span
	for _, s := range slices.SortedFunc(slices.Values(spans), byStart) {
		if last := len(merged) - 1; last >= 0 && s.Start <= merged[last].End {
			merged[last].End = s.End
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
