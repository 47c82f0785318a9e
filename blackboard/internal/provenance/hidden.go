package provenance

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// HiddenFrom returns the test of whether reruns keep an entry out of the views of a run, which may be the zero
// Run. A view holds one run of each goal: a rerun takes the place of the earlier ones when it delivers. A rerun's
// own views hold none of those, nor the steps of runs that came after them, which may repeat what they said.
// Nor does a run that takes turns see the later runs of its scope, or an episode that sums one up.
func HiddenFrom(tx *store.Tx, reader bb.Run) func(bb.Entry) bool {
	isStanding := func(id bb.EntryID) bool {
		earlier, found := tx.Run(id)
		return found && earlier.ReplacedBy == 0
	}
	return hiddenBy(tx, reader, func(run bb.Run) (replaced, pending bool) {
		return run.ReplacedBy != 0, run.ReplacedBy == 0 && slices.ContainsFunc(run.Replaces, isStanding)
	})
}

// Replaced returns the test of whether an entry's run has been replaced, which hides it from every view for good.
func Replaced(tx *store.Tx) func(bb.Entry) bool {
	return hiddenBy(tx, bb.Run{}, func(run bb.Run) (replaced, pending bool) { return run.ReplacedBy != 0, false })
}

// hiddenBy is [HiddenFrom] given whether each run has been replaced, or is a rerun that has yet to replace any.
func hiddenBy(tx *store.Tx, reader bb.Run, state func(bb.Run) (replaced, pending bool)) func(bb.Entry) bool {
	type verdict struct {
		replaced, pending, later bool
		scope                    string
	}
	known := map[bb.EntryID]verdict{0: {}, reader.ID: {}}
	var hidden func(bb.Entry) bool
	hidden = func(e bb.Entry) bool {
		if reader.Serial && e.Kind == bb.KindEpisode && e.ID > reader.Place() {
			return slices.ContainsFunc(e.Covers, func(id bb.EntryID) bool {
				if id <= reader.Place() {
					return false
				}
				covered, _ := tx.Entry(id)
				return hidden(covered)
			})
		}
		if reader.Serial && e.Kind == protocol.KindChatMessage && e.ID > reader.Place() { // it came with a later message
			return true
		}
		id := access.RunOf(e)
		v, found := known[id]
		if !found {
			run, _ := tx.Run(id)
			v.replaced, v.pending = state(run)
			v.replaced, v.scope = v.replaced || slices.Contains(reader.Replaces, run.ID), run.Scope
			v.later = (reader.RerunOf != 0 || reader.Serial && run.Scope == reader.Scope) && run.Board == reader.Board && run.Place() > reader.Place()
			known[id] = v
		}
		endedOldVersion := e.Key != "" && e.Scope == v.scope
		isMessage := e.Key == "" || reader.Serial && e.ID == e.Run
		return v.replaced || v.pending && !endedOldVersion || v.later && isMessage && !e.Pinned && e.Kind != bb.KindPlaybook
	}
	return hidden
}
