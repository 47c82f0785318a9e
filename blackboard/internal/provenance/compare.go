package provenance

import (
	"iter"
	"maps"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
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
	earlier := indexRun(tx, runs[i])
	c := tally(tx, outputsOf(tx, rerun), outputsOf(tx, runs[i]), func(e bb.Entry) bb.EntryID { return earlier.entry(tx, e) })
	c.With, c.Dropped = earlier.id, dropped(tx, rerun, runs)
	return c, true
}

// CompareWith says how the visible outputs of a run differ from those of any other. They are paired by their
// place as a rerun's are. The rest, such as those of a role with another name, are paired in order by item and kind.
func CompareWith(tx *store.Tx, run, other bb.Run, visible func(bb.Entry) bool) protocol.Comparison {
	now, before := listedOutputs(tx, run, visible), listedOutputs(tx, other, visible)
	index, free := buildIndex(tx, other), contract.Set(contract.IDs(before)) // other may yet change, so its index is not kept
	pairs := map[bb.EntryID]bb.EntryID{}
	for _, e := range now {
		if was := index.entry(tx, e); free[was] {
			pairs[e.ID], free[was] = was, false
		}
	}
	groupOf := func(e bb.Entry) [2]string {
		_, item := access.ItemOf(e.Scope)
		return [2]string{item, e.Kind}
	}
	rest := map[[2]string][]bb.EntryID{}
	for _, e := range before {
		if free[e.ID] {
			rest[groupOf(e)] = append(rest[groupOf(e)], e.ID)
		}
	}
	for _, e := range now {
		if group := groupOf(e); pairs[e.ID] == 0 && len(rest[group]) > 0 {
			pairs[e.ID], rest[group] = rest[group][0], rest[group][1:]
		}
	}
	c := tally(tx, slices.Values(now), slices.Values(before), func(e bb.Entry) bb.EntryID { return pairs[e.ID] })
	c.With = other.ID
	return c
}

// outputsOf yields the outputs that a run wrote, and that stand.
func outputsOf(tx *store.Tx, run bb.Run) iter.Seq[bb.Entry] {
	return func(yield func(bb.Entry) bool) {
		for e := range tx.Entries("", run.ID, 0) {
			if stands(tx, e) && !yield(e) {
				return
			}
		}
	}
}

// listedOutputs returns the visible outputs that a run's tasks list, and that stand. A task that
// wrote a key's text again lists the entry that had it already, which may be another run's.
func listedOutputs(tx *store.Tx, run bb.Run, visible func(bb.Entry) bool) (outputs []bb.Entry) {
	seen := map[bb.EntryID]bool{}
	for t := range tx.Tasks(run.ID, 0) {
		for _, id := range t.Outputs {
			if e, _ := tx.Entry(id); !seen[id] && stands(tx, e) && visible(e) {
				seen[id], outputs = true, append(outputs, e)
			}
		}
	}
	return outputs
}

// tally compares each output with the one that pairOf gives it, which is zero for a new one.
func tally(tx *store.Tx, now, before iter.Seq[bb.Entry], pairOf func(bb.Entry) bb.EntryID) protocol.Comparison {
	c, paired := protocol.Comparison{Outputs: []protocol.OutputChange{}}, map[bb.EntryID]bool{}
	list := func(count *int, state string, e bb.Entry, now, was bb.EntryID) {
		if *count++; len(c.Outputs) < maxCompared {
			var place string
			if item := Item(tx, e); access.MayQuote(e, item) { // the output's readers get it
				place = item.Place()
			}
			c.Outputs = append(c.Outputs, protocol.OutputChange{State: state, Kind: e.Kind, Item: place, Entry: now, Was: was})
		}
	}
	for e := range now {
		was := pairOf(e)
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
	for e := range before {
		if !paired[e.ID] {
			list(&c.Gone, "gone", e, 0, e.ID)
		}
	}
	return c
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
