package store

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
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
	err := p.prune(now.Add(-o.OlderThan), now.Add(-max(o.OlderThan, keepRequestsFor)))
	return p.count, err
}

func (p *pruner) prune(before, requestsBefore time.Time) error {
	if err := p.sweep(); err != nil { // finish an interrupted prune
		return err
	}
	runs, err := p.oldRuns(before)
	if err != nil {
		return err
	}
	if !p.Receipts && len(runs) > 0 {
		groups, err := p.choose(runs, before)
		if err != nil {
			return err
		}
		if err := p.sweep(); err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(id bb.EntryID) bool {
			_, gone := slices.BinarySearch(groups, id)
			return gone
		})
		p.count.InUse = len(runs)
	}
	if err := p.dropReceipts(runs); err != nil || p.Receipts || p.Board != "" {
		return err
	}
	return p.dropRequests(requestsBefore)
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

func (p *pruner) oldRuns(before time.Time) (found []bb.EntryID, err error) {
	err = p.Read(func(tx *Tx) error {
		for r := range tx.Runs(0) {
			if r.Ended() && !holdsOthers(r) && r.Updated.Before(before) && (p.Board == "" || p.Board == r.Board) {
				found = append(found, r.ID)
			}
		}
		return nil
	})
	return found, err
}

// choose marks the runs that nothing needs for deletion, and counts their records.
func (p *pruner) choose(runs []bb.EntryID, before time.Time) (groups []bb.EntryID, err error) {
	plan := &plan{before: before, groups: map[bb.EntryID]*candidate{}}
	for _, id := range runs {
		plan.groups[id] = &candidate{}
	}
	if err := p.repeat(p.Read, plan.advance); err != nil {
		return nil, err
	}
	// Finish the plan in the write that marks, so that it misses no new entry.
	if err := p.repeat(p.update, func(tx *Tx) bool {
		if !plan.advance(tx) {
			return false
		}
		if groups = plan.deletable(); len(groups) > 0 && !p.DryRun {
			tx.markDeleting(groups)
		}
		return true
	}); err != nil {
		return nil, err
	}
	return groups, p.Read(func(tx *Tx) error {
		for _, id := range groups {
			if plan.groups[id].episode {
				p.count.Entries++
				continue
			}
			p.count.Runs++
			p.count.Entries += length(ids[uint64](tx, runEntries, idKey(id), 0))
			p.count.Tasks += length(ids[uint64](tx, runTasks, idKey(id), 0))
			p.count.Calls += length(ids[uint64](tx, runCalls, idKey(id), 0))
		}
		return nil
	})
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

// A plan works out which groups a prune may remove. It reads entries oldest first,
// over many transactions, and keeps only a candidate for each old run and episode.
type plan struct {
	before time.Time
	groups map[bb.EntryID]*candidate
	read   uint64 // the last entry read
}

type candidate struct {
	episode bool       // or another entry that is in no run
	with    *candidate // for the history that a chat client sent, its run
	inUse   bool
	needs   map[bb.EntryID]bool // other groups
}

// advance reads a batch of entries, and reports whether those were the last.
func (p *plan) advance(tx *Tx) (done bool) {
	batch := takeBatch(ids[bb.EntryID](tx, entries, key(), p.read))
	for e := range records[bb.Entry](tx, entries, slices.Values(batch)) {
		p.add(tx, e)
		p.read = uint64(e.ID)
	}
	return len(batch) < pruneBatch
}

func (p *plan) add(tx *Tx, e bb.Entry) {
	if e.Run == 0 && e.Kind == bb.KindEpisode && len(e.Covers) > 0 {
		p.groups[e.ID] = &candidate{episode: true}
	}
	if e.Kind == protocol.KindChatMessage && e.Run == 0 {
		last, _ := First(tx.RunsBefore(e.Board, e.Scope, math.MaxUint64))
		if first, _ := tx.Entry(last.ID); p.groups[last.ID] != nil && slices.Contains(first.Tags, protocol.TagOneOff) {
			p.groups[e.ID] = &candidate{episode: true, with: p.groups[last.ID]}
		}
	}
	own := p.groups[group(e.Run, e.ID)]
	for _, id := range append(refs(e), tx.runsNeededBy(e)...) {
		if id == 0 || id == e.Parent && e.Run != 0 { // a parent is in the same run
			continue
		}
		other, _ := tx.Entry(id)
		switch needed := group(other.Run, id); {
		case p.groups[needed] == nil || p.groups[needed] == own:
		case own == nil || own.inUse:
			p.keep(needed)
		case own.needs == nil:
			own.needs = map[bb.EntryID]bool{needed: true}
		default:
			own.needs[needed] = true
		}
	}
	if own == nil || own.episode {
		return
	}
	// A key's last version stays even if retracted: the next is numbered from it.
	if e.Current() && alwaysInView(e) || e.Key != "" && tx.lastVersion(e) == e.ID || !e.Time.Before(p.before) {
		p.keep(e.Run)
	}
}

// runsNeededBy returns the other runs of a goal that must stay as long as the run of a first entry does: its reruns,
// and the earlier runs that took an action or that no rerun has yet replaced. Or a later rerun could repeat that action.
// For the same reason, a turn that may yet go on needs the later turns that took one.
func (tx *Tx) runsNeededBy(e bb.Entry) []bb.EntryID {
	if e.ID != e.Run {
		return nil
	}
	run, _ := tx.Run(e.ID)
	needed := append(slices.DeleteFunc(slices.Clone(run.Replaces), func(id bb.EntryID) bool {
		earlier, _ := tx.Run(id)
		return earlier.Actions == 0 && earlier.ReplacedBy != 0
	}), run.LastRerun, run.ReplacedBy)
	if run.Serial && run.State != bb.RunDone && run.State != bb.RunCancelled {
		for later := range tx.RunsAfter(run.Board, run.Scope, run.Place()) {
			if later.Actions > 0 {
				needed = append(needed, later.ID)
			}
		}
	}
	return needed
}

// keep sets inUse on a group and all that it needs.
func (p *plan) keep(id bb.EntryID) {
	for next := []bb.EntryID{id}; len(next) > 0; next = next[1:] {
		if c := p.groups[next[0]]; !c.inUse {
			c.inUse = true
			next = slices.AppendSeq(next, maps.Keys(c.needs))
		}
	}
}

// deletable returns, in order, the old runs that are not in use, and the unused
// episodes that summarize them.
func (p *plan) deletable() (groups []bb.EntryID) {
	for _, id := range slices.Sorted(maps.Keys(p.groups)) {
		c := p.groups[id]
		goes := !c.episode || c.with != nil && !c.with.inUse
		for needed := range c.needs { // an episode is newer than all that it needs
			_, gone := slices.BinarySearch(groups, needed)
			goes = goes || gone
		}
		if goes && !c.inUse {
			groups = append(groups, id)
		}
	}
	return groups
}
