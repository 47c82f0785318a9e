package provenance

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Precedent returns what the earlier runs of a rerun did in the place of one of its tasks.
func Precedent(tx *store.Tx, rerun bb.Run, t bb.Task) *protocol.Precedent {
	p := &protocol.Precedent{Fresh: rerun.Fresh, Acted: acted(tx, rerun, t), Restored: rerun.Place() <= tx.Restored()}
	all := counterparts(tx, rerun, t)
	for _, c := range all {
		if p.Results = c.savedResults(tx); p.Results != nil {
			break
		}
	}
	for _, c := range preferring(rerun.RerunOf, all) {
		p.Task = c.ID
		for _, id := range c.run.calls[c.ID] {
			r, _ := tx.ReceiptHead(id)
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

func citedIn(tx *store.Tx, arguments []byte) string {
	return protocol.CitedIn(arguments, func(id bb.EntryID) bb.Entry {
		e, _ := tx.Entry(id)
		return e
	})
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
			results = append(results, protocol.SavedResult{Tool: call.Text, Arguments: call.Data, Cited: citedIn(tx, call.Data), Entry: note.ID})
		}
	}
	return results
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
			if rank := rankOf(c, rerun.RerunOf, own.ID); rank > bestRank && mayReuse(tx, c, t) {
				if r, _ := tx.Receipt(id); !r.Pruned {
					best, bestRank = r, rank
				}
			}
		}
	}
	return best, bestRank > 0
}

// rankOf prefers a call of the run that was named, then one of the task's counterpart, then one that was accepted.
func rankOf(c bb.Call, named bb.EntryID, own bb.TaskID) int {
	rank := 1
	if c.Run == named {
		rank += 4
	}
	if c.Task == own {
		rank += 2
	}
	if c.State == bb.CallDone {
		rank++
	}
	return rank
}

// mayReuse is false for a reply that would only end a task as badly again: one of a task that failed, or of one
// that escalated if a person has since asked for another try. The summaries of such a task are as good as any.
func mayReuse(tx *store.Tx, c bb.Call, t bb.Task) bool {
	was, _ := tx.Task(c.Task)
	if c.State == bb.CallDone && (c.Purpose == bb.KindDigest || c.Purpose == bb.KindEpisode) {
		return true
	}
	if was.State == bb.TaskEscalated && t.Token > 1 {
		for note := range tx.Children(t.Entry) {
			if note.Task == t.ID && note.System && note.Kind == bb.KindNotice && note.Retracted {
				return false
			}
		}
	}
	return was.State != bb.TaskFailed
}
