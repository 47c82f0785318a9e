package provenance

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Precedent returns what the earlier runs of a rerun did in the place of one of its tasks.
func Precedent(tx *store.Tx, rerun bb.Run, t bb.Task) *protocol.Precedent {
	p := &protocol.Precedent{Fresh: rerun.Fresh, Acted: acted(tx, rerun, t), Restored: FirstRun(rerun) <= tx.Restored()}
	all := counterparts(tx, rerun, t)
	for _, c := range all {
		if p.Results = c.savedResults(tx); p.Results != nil {
			break
		}
	}
	for _, c := range preferring(rerun.RerunOf, all) {
		p.Task = c.ID
		for _, id := range c.run.calls[c.ID] {
			r, _ := tx.Receipt(id)
			p.Calls = append(p.Calls, bb.Receipt{
				Call:  bb.Call{ID: id, Purpose: r.Purpose, Model: r.Model, Endpoint: r.Endpoint, Reserved: r.Reserved, Fingerprint: r.Fingerprint},
				Scale: r.Scale, Window: r.Window, Slack: r.Slack, Adaptations: r.Adaptations,
			})
		}
		if p.Calls != nil {
			break
		}
	}
	return p
}

// preferring puts the task of the given run first.
func preferring(run bb.EntryID, all []counterpart) []counterpart {
	if i := slices.IndexFunc(all, func(c counterpart) bool { return c.Run == run }); i > 0 {
		return slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	return all
}

// savedResults returns the known outcomes of the task's actions. A failure stands only if the task got past it.
func (c counterpart) savedResults(tx *store.Tx) (results []protocol.SavedResult) {
	started := map[string]bb.Entry{}
	for _, note := range c.notes(tx) {
		if protocol.IsAction(note) {
			started[note.Tags[0]] = note
		}
		if note.Kind != bb.KindToolResult || len(note.Tags) == 0 {
			continue
		}
		has := func(tag string) bool { return slices.Contains(note.Tags, tag) }
		call, isAction := started[note.Tags[0]]
		if isAction && !has(protocol.TagUnknown) && !has(protocol.TagNotStarted) && (!has(protocol.TagFailed) || c.State == bb.TaskDone) {
			results = append(results, protocol.SavedResult{Tool: call.Text, Arguments: call.Data, Entry: note.ID})
		}
	}
	return results
}

// actions are those of all the earlier runs of a rerun, by scope.
type actions struct {
	scopes map[string][]protocol.Acted
	items  map[string]bool // the scopes of the items that a run had written an output for
}

// acted returns the earlier actions in a task's scope. An edited row or a renamed file is a new item with a
// new scope, so a new item answers for the actions on the items that are gone.
func acted(tx *store.Tx, rerun bb.Run, t bb.Task) []protocol.Acted {
	all := store.Derived(tx, bb.Run{ID: rerun.ID, Updated: rerun.Started}, "actions", func() actions { return actionsBefore(tx, rerun) })
	on, _ := tx.Entry(t.Entry)
	found := all.scopes[scopeOf(on)]
	if found != nil || scopeOf(on) == on.Scope || all.items[scopeOf(on)] {
		return found
	}
	for scope, inScope := range all.scopes {
		key, isItem := strings.CutPrefix(scope, itemScope)
		if _, remains := tx.Latest(rerun.Board, rerun.ID.String()+"/"+key, key); isItem && !remains {
			for _, action := range inScope {
				action.Call = 0
				found = withAction(found, action)
			}
		}
	}
	return found
}

func actionsBefore(tx *store.Tx, rerun bb.Run) actions {
	all := actions{map[string][]protocol.Acted{}, map[string]bool{}}
	for _, run := range rerun.Replaces {
		for e := range tx.EntriesReverse("", run, 0) {
			if scope := scopeOf(e); protocol.IsAction(e) {
				all.scopes[scope] = withAction(all.scopes[scope], protocol.Acted{Tool: e.Text, Role: e.Author, Run: run, Call: e.ID})
			} else if isOutput(e) {
				all.items[scope] = true
			}
		}
	}
	return all
}

// withAction adds an action unless its role's use of its tool is listed.
func withAction(listed []protocol.Acted, action protocol.Acted) []protocol.Acted {
	if slices.ContainsFunc(listed, func(a protocol.Acted) bool { return a.Tool == action.Tool && a.Role == action.Role }) {
		return listed
	}
	return append(listed, action)
}

// Reusable returns the receipt of an earlier call in the task's scope that has the fingerprint. Several tasks
// may have sent one request and got different replies, so those of the task's own counterpart come first.
func Reusable(tx *store.Tx, rerun bb.Run, t bb.Task, fingerprint string) (bb.Receipt, bool) {
	on, _ := tx.Entry(t.Entry)
	var best bb.Receipt
	bestRank := 0
	for _, x := range earlierRuns(tx, rerun) {
		own, _ := x.task(tx, t)
		for _, id := range slices.Backward(x.alike[requestKey{scopeOf(on), fingerprint}]) {
			c, _ := tx.Call(id)
			if rank := rankOf(tx, c, rerun.RerunOf, own.ID); rank > bestRank {
				if r, _ := tx.Receipt(id); !r.Pruned {
					best, bestRank = r, rank
				}
			}
		}
	}
	return best, bestRank > 0
}

// rankOf is zero for a call that must not be reused, since its task would only fail in the same way again.
func rankOf(tx *store.Tx, c bb.Call, named bb.EntryID, own bb.TaskID) (rank int) {
	t, found := tx.Task(c.Task)
	isSummary := c.Purpose == bb.KindDigest || c.Purpose == bb.KindEpisode
	if !found || t.State == bb.TaskFailed && (c.State == bb.CallRejected || !isSummary) {
		return 0
	}
	for _, better := range []bool{true, c.Run == named, c.Task == own, c.State == bb.CallDone} {
		if rank *= 2; better {
			rank++
		}
	}
	return rank
}
