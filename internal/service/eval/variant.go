package eval

import (
	"fmt"
	"slices"

	"github.com/chilpan/chilpan/contextview"
)

// A variant changes one of the given settings. The zero variant changes none.
type variant struct {
	name   string
	size   int // of a chunk, in bytes
	layout contextview.Layout
}

// measuresRecall is false for a layout variant: layout affects how sources are shown, not
// which are found.
func (v variant) measuresRecall() bool { return v.layout == contextview.Layout{} }

func (e *teamEval) planVariants(sets []Set) []variant {
	variants := []variant{{}}
	if !e.Vary {
		return variants
	}
	sizes := []int{300, 2700} // a third of import's default size for documents, and three times it
	if slices.ContainsFunc(sets, Set.hasRecords) {
		sizes = []int{300, 900, 2700}
	}
	for _, size := range sizes {
		variants = append(variants, variant{name: fmt.Sprintf("chunk %d", size), size: size})
	}
	if e.RunsTeams() {
		variants = append(variants, layoutVariants(e.team.Layouts())...)
	}
	return variants
}

// layoutVariants vary the first of a team's layouts. A variant applies to every role, so if
// the roles' layouts differ, the first is also tried unchanged, as the baseline.
func layoutVariants(own []contextview.Layout) []variant {
	if len(own) == 0 {
		return nil
	}
	var variants []variant
	base := own[0]
	if len(own) > 1 {
		variants = append(variants, variant{name: fmt.Sprintf("all %s, %s", base.Format, base.Position), layout: base})
	}
	for _, f := range []contextview.Format{contextview.Line, contextview.XML, contextview.JSON} {
		if f != base.Format {
			variants = append(variants, variant{name: "format " + string(f), layout: contextview.Layout{Format: f, Position: base.Position}})
		}
	}
	for _, p := range []contextview.Position{contextview.First, contextview.Middle, contextview.Last} {
		if p != base.Position {
			variants = append(variants, variant{name: "position " + string(p), layout: contextview.Layout{Format: base.Format, Position: p}})
		}
	}
	return variants
}

// variantsOf lists each variant that any team has. Teams that start from different layouts have different ones.
func variantsOf(teams []*teamEval) []variant {
	var all []variant
	for _, t := range teams {
		for _, v := range t.variants {
			if !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all
}
