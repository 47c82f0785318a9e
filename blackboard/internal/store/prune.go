package store

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	// pruneBatch bounds the records of one write, and so how long others wait for it.
	pruneBatch = 500
	// repackBatch is the same for receipts that are packed again, which is slower than deleting.
	repackBatch = 20
	// keepRequestsFor outlasts any retry, even if the client's clock is hours slow.
	keepRequestsFor = 24 * time.Hour
)

// A pruner is one prune under way.
type pruner struct {
	*Store
	bb.Pruning
	ctx   context.Context
	count bb.Pruned
}

// Prune removes what is too old, in small writes between those of others. It waits
// for any other prune or erasure. It can stop after any write and leave a valid file.
func (s *Store) Prune(ctx context.Context, o bb.Pruning, now time.Time) (bb.Pruned, error) {
	s.removing.Lock()
	defer s.removing.Unlock()
	p := &pruner{Store: s, Pruning: o, ctx: ctx}
	err := p.prune(now)
	return p.count, err
}

func (p *pruner) prune(now time.Time) error {
	before := now.Add(-p.OlderThan)
	var interrupted []bb.EntryID
	if err := p.Read(func(tx *Tx) error { interrupted = tx.deletingGroups(); return nil }); err != nil {
		return err
	}
	if err := p.countAndSweep(interrupted); err != nil {
		return err
	}
	runs, seq, err := p.oldRuns(before)
	if err != nil {
		return err
	}
	if p.Receipts {
		return p.dropReceipts(runs)
	}
	groups, err := p.choose(newPlan(runs, seq, p.Board, before))
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(id bb.EntryID) bool {
		_, gone := slices.BinarySearch(groups, id)
		return gone
	})
	p.count.InUse = len(runs)
	// Receipts go first, or the sweep would pack them again for nothing.
	if err := p.dropReceipts(runs); err != nil {
		return err
	}
	if err := p.countAndSweep(groups); err != nil {
		return err
	}
	if err := p.tidy(now); err != nil || p.Board != "" {
		return err
	}
	return p.dropRequests(now.Add(-max(p.OlderThan, keepRequestsFor)))
}

// repeat gives each call of step a transaction of its own, until it is done.
func (p *pruner) repeat(in func(func(*Tx) error) error, step func(*Tx) (done bool)) (err error) {
	for done := false; !done && err == nil; {
		err = in(func(tx *Tx) error {
			done = step(tx)
			return p.ctx.Err()
		})
	}
	return err
}

// update is Write, or in a dry run Read.
func (p *pruner) update(fn func(*Tx) error) error {
	if p.DryRun {
		return p.Read(fn)
	}
	return p.Write(fn)
}

// oldRuns also returns the latest change at which they were old.
func (p *pruner) oldRuns(before time.Time) (found []bb.EntryID, seq uint64, err error) {
	err = p.Read(func(tx *Tx) error {
		seq = tx.Seq()
		for r := range tx.Runs(0) {
			if r.Ended() && !holdsOthers(r) && r.Updated.Before(before) && (p.Board == "" || p.Board == r.Board) && !tx.deleting(r.ID) && !tx.hasUnknownOutcome(r) {
				found = append(found, r.ID)
			}
		}
		return nil
	})
	return found, seq, err
}

// hasUnknownOutcome reports whether a run has a call that may have run. Its item in the inbox is the only sign of that.
func (tx *Tx) hasUnknownOutcome(r bb.Run) bool {
	if r.Actions == 0 {
		return false
	}
	for t := range tx.Tasks(r.ID, 0) {
		if t.OutcomeUnknown() {
			return true
		}
	}
	return false
}

// choose marks for deletion the groups that nothing needs.
func (p *pruner) choose(plan *plan) (groups []bb.EntryID, err error) {
	if err := p.repeat(p.Read, plan.advance); err != nil {
		return nil, err
	}
	// Finish the plan in the write that marks, so that it misses no new entry.
	err = p.repeat(p.update, func(tx *Tx) bool {
		if !plan.advance(tx) {
			return false
		}
		if groups = plan.deletable(); len(groups) > 0 && !p.DryRun {
			tx.markDeleting(groups)
		}
		return true
	})
	return groups, err
}

// countAndSweep counts the records of the marked groups, and removes them.
func (p *pruner) countAndSweep(groups []bb.EntryID) error {
	if err := inSteps(p, p.Read, groups, pruneBatch, func(tx *Tx, id bb.EntryID) bool {
		if _, isRun := tx.Run(id); isRun {
			p.count.Runs++
			p.count.Entries += length(ids[uint64](tx, runEntries, idKey(id), 0))
			p.count.Tasks += length(ids[uint64](tx, runTasks, idKey(id), 0))
			p.count.Calls += length(ids[uint64](tx, runCalls, idKey(id), 0))
		} else if e, found := tx.Entry(id); found {
			if p.count.Entries++; !e.Current() {
				p.count.Outdated++
			}
		}
		return true
	}); err != nil {
		return err
	}
	return p.sweep()
}

// dropReceipts empties the receipts of runs that are kept.
func (p *pruner) dropReceipts(runs []bb.EntryID) error {
	var after uint64
	return p.repeat(p.update, func(tx *Tx) bool {
		for n := 0; n < pruneBatch && len(runs) > 0; n++ {
			id, found := First(ids[bb.CallID](tx, runCalls, idKey(runs[0]), after))
			if after = uint64(id); !found {
				runs = runs[1:]
			} else if r, _ := tx.ReceiptHead(id); !r.Pruned {
				if p.count.Receipts++; !p.DryRun {
					tx.dropReceipt(id)
				}
			}
		}
		return len(runs) == 0
	})
}

// tidy removes what only the records that are gone had a use for.
func (p *pruner) tidy(now time.Time) error {
	if p.DryRun {
		return nil
	}
	if err := p.dropRules(); err != nil {
		return err
	}
	return p.repeat(p.Write, func(tx *Tx) bool {
		tx.NoteEnding(now) // it dates the entries that were ended by a release which kept no such notes
		old := takeBatch(idsReverse[uint64](tx, endings, key(), tx.lastEnding(now.Add(-p.OlderThan))))
		for _, second := range old {
			if p.Board == "" { // other boards may have a use for it
				tx.put(endings, idKey(second), nil)
			}
		}
		return p.Board != "" || len(old) < pruneBatch
	})
}

// dropRules removes the rules that no run or board has. Each run over items has its own, since its limits grow with them.
func (p *pruner) dropRules() error {
	// From here on, the cache gains all rules that are given to a run or a board.
	if err := p.Write(func(*Tx) error { p.rules.Clear(); return nil }); err != nil {
		return err
	}
	unused := map[string]bool{}
	if err := p.Read(func(tx *Tx) error {
		for k := range tx.keys(rules, nil, nil) {
			unused[string(k[:len(k)-1])] = true
		}
		for r := range tx.Runs(0) {
			delete(unused, r.Rules)
		}
		for b := range tx.Boards() {
			delete(unused, b.Rules)
		}
		return nil
	}); err != nil {
		return err
	}
	return inSteps(p, p.Write, slices.Collect(maps.Keys(unused)), pruneBatch, func(tx *Tx, digest string) bool {
		if _, usedSince := p.rules.Load(digest); !usedSince {
			tx.put(rules, key(digest), nil)
		}
		return true
	})
}

// dropRequests deletes old request ids.
func (p *pruner) dropRequests(before time.Time) error {
	return p.repeat(p.update, scan(requests, firstRequest, func(tx *Tx, k dbKey) {
		if sent, id, ok := requestTime(k); ok && sent.Before(before) {
			if p.count.Requests++; !p.DryRun {
				tx.put(requests, k, nil)
				tx.put(requests, id, nil)
			}
		}
	}))
}

// scan returns a step that visits the next batch of a table's keys. Called
// again after it is done, it visits keys added since.
func scan(t table, from dbKey, visit func(*Tx, dbKey)) func(*Tx) bool {
	return func(tx *Tx) bool {
		batch := takeBatch(tx.keys(t, nil, from))
		for _, k := range batch {
			from = append(bytes.Clone(k), 0)
			visit(tx, bytes.Clone(k))
		}
		return len(batch) < pruneBatch
	}
}

// takeBatch returns at most pruneBatch values.
func takeBatch[T any](seq iter.Seq[T]) (batch []T) {
	for v := range seq {
		if batch = append(batch, v); len(batch) == pruneBatch {
			break
		}
	}
	return batch
}
