package provenance

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
)

// FirstRun is the run itself, or for a rerun the first run of its goal. A rerun takes that run's
// place in the order of a conversation.
func FirstRun(run bb.Run) bb.EntryID {
	if len(run.Replaces) == 0 {
		return run.ID
	}
	return run.Replaces[len(run.Replaces)-1]
}

// HiddenFrom returns the test of whether reruns keep an entry out of the views of a run, which may be
// the zero Run. No view holds a run that a rerun has replaced. Nor does a rerun's hold the runs that it
// replaces, or the steps of runs that came after those, which may repeat what they said.
func HiddenFrom(tx *store.Tx, reader bb.Run) func(bb.Entry) bool {
	type verdict struct{ replaced, later bool }
	known := map[bb.EntryID]verdict{0: {}, reader.ID: {}}
	return func(e bb.Entry) bool {
		id := access.RunOf(e)
		v, found := known[id]
		if !found {
			run, _ := tx.Run(id)
			v.replaced = run.ReplacedBy != 0 || slices.Contains(reader.Replaces, run.ID)
			v.later = reader.RerunOf != 0 && run.Board == reader.Board && FirstRun(run) > FirstRun(reader)
			known[id] = v
		}
		return v.replaced || v.later && e.Key == "" && !e.Pinned && e.Kind != bb.KindPlaybook
	}
}
