package provenance

import (
	"maps"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxCompared is how many outputs a comparison names.
const maxCompared = 1000

// Compare says how the outputs of a rerun differ from those of the run that it is a rerun of or, if that
// did not deliver, of the last before it that did. It reports false if no earlier run is left.
func Compare(tx *store.Tx, rerun bb.Run) (protocol.Comparison, bool) {
	runs := drawnOn(tx, rerun)
	i := slices.IndexFunc(runs, func(run bb.Run) bool { return run.ID <= rerun.RerunOf && run.Delivered() })
	if i < 0 {
		i = slices.IndexFunc(runs, func(run bb.Run) bool { return run.ID == rerun.RerunOf })
	}
	if i < 0 {
		return protocol.Comparison{}, false
	}
	c := protocol.Comparison{With: runs[i].ID, Outputs: []protocol.OutputChange{}, Dropped: dropped(tx, rerun, runs)}
	list := func(count *int, state string, e bb.Entry, now, was bb.EntryID) {
		if *count++; len(c.Outputs) < maxCompared {
			c.Outputs = append(c.Outputs, protocol.OutputChange{State: state, Kind: e.Kind, Item: Item(tx, e).Place(), Entry: now, Was: was})
		}
	}
	earlier, paired := indexRun(tx, runs[i]), map[bb.EntryID]bool{}
	for e := range tx.Entries("", rerun.ID, 0) {
		if !stands(tx, e) {
			continue
		}
		was := earlier.entry(tx, e)
		paired[was] = true
		switch {
		case was == 0:
			list(&c.New, "new", e, e.ID, 0)
		case sameText(tx, was, e):
			c.Same++
		default:
			list(&c.Changed, "changed", e, e.ID, was)
		}
	}
	for e := range tx.Entries("", earlier.id, 0) {
		if stands(tx, e) && !paired[e.ID] {
			list(&c.Gone, "gone", e, 0, e.ID)
		}
	}
	return c, true
}

// stands reports whether e is an output that no person has taken back.
func stands(tx *store.Tx, e bb.Entry) bool {
	return isOutput(e) && (!e.Retracted || e.Removed) && !IsCorrected(tx, e)
}

// IsCorrected tells an output that a person replaced from one whose key has been written again.
func IsCorrected(tx *store.Tx, e bb.Entry) bool {
	next, _ := tx.Entry(e.ReplacedBy)
	return next.Corrects != 0 && next.Task == e.Task
}

// IsVoid reports whether a correction or a retry of its own run has ended e, as against a person who retracted it.
func IsVoid(tx *store.Tx, e bb.Entry) bool {
	if !e.Retracted || e.System {
		return IsCorrected(tx, e)
	}
	t, byRole := tx.Task(e.Task)
	parent, _ := tx.Entry(e.Parent)
	return byRole && !slices.Contains(t.Outputs, e.ID) || IsVoid(tx, parent)
}

// dropped returns what people corrected or posted in the earlier runs, and the rerun lacks.
func dropped(tx *store.Tx, rerun bb.Run, earlier []bb.Run) []bb.EntryID {
	wordsOf := func(e bb.Entry) [2]string { return [2]string{scopeOf(e), protocol.WithoutIDs(e)} }
	lacking := map[[2]string]bb.EntryID{}
	if last := slices.IndexFunc(earlier, bb.Run.Delivered); last >= 0 { // That one kept or named all before it.
		earlier = earlier[:last+1]
	}
	for _, run := range slices.Backward(earlier) {
		for e := range tx.Entries("", run.ID, 0) {
			posted := e.Task == 0 && e.Parent != 0 && e.Kind != bb.KindItem && !e.System && e.Current()
			if posted || e.Corrects != 0 && stands(tx, e) {
				lacking[wordsOf(e)] = e.ID
			}
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	for e := range tx.Entries("", rerun.ID, 0) {
		delete(lacking, wordsOf(e))
	}
	return slices.Sorted(maps.Values(lacking))
}
