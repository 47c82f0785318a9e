package eval

import (
	"fmt"
	"slices"

	"github.com/chilpan/chilpan/contextview"
)

// A trial changes one setting from those given. The zero trial changes none.
type trial struct {
	name   string
	size   int // of a chunk, in bytes
	layout contextview.Layout
}

// measuresRecall is false for a layout, which changes how sources are shown and
// not which are found.
func (t trial) measuresRecall() bool { return t.layout == contextview.Layout{} }

func (e *evaluation) plan(sets []Set) []trial {
	trials := []trial{{}}
	if !e.Vary {
		return trials
	}
	sizes := []int{300, 2700} // a third of what import makes of a document, and three times
	if slices.ContainsFunc(sets, Set.hasRecords) {
		sizes = []int{300, 900, 2700}
	}
	for _, size := range sizes {
		trials = append(trials, trial{name: fmt.Sprintf("chunk %d", size), size: size})
	}
	if e.runsTeam() {
		trials = append(trials, layoutTrials(e.Team.Layouts())...)
	}
	return trials
}

// layoutTrials vary the first of a team's layouts. An agent takes one layout for
// all roles, so where they differ the first is tried too, to compare the rest with.
func layoutTrials(own []contextview.Layout) []trial {
	if len(own) == 0 {
		return nil
	}
	var trials []trial
	base := own[0]
	if len(own) > 1 {
		trials = append(trials, trial{name: fmt.Sprintf("all %s, %s", base.Format, base.Position), layout: base})
	}
	for _, f := range []contextview.Format{contextview.Line, contextview.XML, contextview.JSON} {
		if f != base.Format {
			trials = append(trials, trial{name: "format " + string(f), layout: contextview.Layout{Format: f, Position: base.Position}})
		}
	}
	for _, p := range []contextview.Position{contextview.First, contextview.Middle, contextview.Last} {
		if p != base.Position {
			trials = append(trials, trial{name: "position " + string(p), layout: contextview.Layout{Format: base.Format, Position: p}})
		}
	}
	return trials
}
