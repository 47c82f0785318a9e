package store

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	// pruneBatch bounds the records of one write, and so how long others wait for it.
	pruneBatch = 500
	// keepRequestsFor outlasts any retry, even from a client whose clock is hours slow.
	keepRequestsFor = 24 * time.Hour
)

// A pruner is one prune under way.
type pruner struct {
	*Store
	bb.Pruning
	ctx   context.Context
	count bb.Pruned
}

// Prune removes what is too old, in small writes between those of others. Only
// one may run at a time. Wherever it stops, the file is sound.
func (s *Store) Prune(ctx context.Context, o bb.Pruning, now time.Time) (bb.Pruned, error) {
	p := &pruner{Store: s, Pruning: o, ctx: ctx}
	err := p.prune(now.Add(-o.OlderThan), now.Add(-max(o.OlderThan, keepRequestsFor)))
	return p.count, err
}

func (p *pruner) prune(before, requestsBefore time.Time) error {
	if err := p.sweep(); err != nil { // what an interrupted prune left
		return err
	}
	runs, err := p.oldRuns(before)
	if err != nil {
		return err
	}
	if !p.Receipts && len(runs) > 0 {
		condemned, err := p.choose(runs, before)
		if err != nil {
			return err
		}
		if err := p.sweep(); err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(id bb.EntryID) bool {
			_, gone := slices.BinarySearch(condemned, id)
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

// change is Write, or in a dry run Read.
func (p *pruner) change(fn func(*Tx) error) error {
	if p.DryRun {
		return p.Read(fn)
	}
	return p.Write(fn)
}

func (p *pruner) oldRuns(before time.Time) (found []bb.EntryID, err error) {
	err = p.Read(func(tx *Tx) error {
		for r := range tx.Runs(0) {
			if old(r, before) && (p.Board == "" || p.Board == r.Board) {
				found = append(found, r.ID)
			}
		}
		return nil
	})
	return found, err
}

// choose condemns those of the runs that nothing needs, and counts what goes with them.
func (p *pruner) choose(runs []bb.EntryID, before time.Time) (condemned []bb.EntryID, err error) {
	plan := &plan{before: before, groups: map[bb.EntryID]*candidate{}}
	for _, id := range runs {
		plan.groups[id] = &candidate{}
	}
	if err := p.repeat(p.Read, plan.advance); err != nil {
		return nil, err
	}
	// The write that condemns has seen every entry, even one posted a moment ago.
	if err := p.repeat(p.change, func(tx *Tx) bool {
		if !plan.advance(tx) {
			return false
		}
		if condemned = plan.verdict(); len(condemned) > 0 && !p.DryRun {
			tx.condemn(condemned)
		}
		return true
	}); err != nil {
		return nil, err
	}
	return condemned, p.Read(func(tx *Tx) error {
		for _, id := range condemned {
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

// dropReceipts empties the receipts of runs that stay.
func (p *pruner) dropReceipts(runs []bb.EntryID) error {
	var after uint64
	return p.repeat(p.change, func(tx *Tx) bool {
		for room := pruneBatch; room > 0 && len(runs) > 0; room-- {
			id, found := First(ids[bb.CallID](tx, runCalls, idKey(runs[0]), after))
			if after = uint64(id); !found {
				runs = runs[1:]
			} else if r, _ := tx.Receipt(id); !r.Pruned {
				if p.count.Receipts++; !p.DryRun {
					tx.pack(receipts, id, bb.Receipt{Pruned: true})
					tx.put(replies, idKey(id), nil)
				}
			}
		}
		return len(runs) == 0
	})
}

// dropRequests forgets the ids of old requests.
func (p *pruner) dropRequests(before time.Time) error {
	return p.repeat(p.change, scan(requests, firstRequest, func(tx *Tx, k path) {
		if sent, id, ok := requestTime(k); ok && sent.Before(before) {
			if p.count.Requests++; !p.DryRun {
				tx.put(requests, k, nil)
				tx.put(requests, id, nil)
			}
		}
	}))
}

// requestTime reads the time at the start of a key, and returns the id that it dates.
// A client puts it ahead of an id's 13 random letters. For an id of any other form,
// [Once] adds a second key, of the time and that id.
func requestTime(k path) (sent time.Time, id path, ok bool) {
	const digits, letters = 8, 13
	switch {
	case len(k) > digits+1 && k[digits] == 0:
		id = k[digits+1:]
	case len(k) == digits+letters+1:
		id = k
	default:
		return time.Time{}, nil, false
	}
	millis, err := strconv.ParseInt(string(k[:digits]), 36, 64)
	return time.UnixMilli(millis), id, err == nil
}

// scan returns a step that visits the next batch of a table's keys. Once it is
// done, it can go on with keys that are added later.
func scan(t table, from path, visit func(*Tx, path)) func(*Tx) bool {
	return func(tx *Tx) bool {
		batch := take(tx.keys(t, nil, from))
		for _, k := range batch {
			from = append(bytes.Clone(k), 0)
			visit(tx, bytes.Clone(k))
		}
		return len(batch) < pruneBatch
	}
}

// take returns the first batch of a sequence.
func take[T any](seq iter.Seq[T]) (batch []T) {
	for v := range seq {
		if batch = append(batch, v); len(batch) == pruneBatch {
			break
		}
	}
	return batch
}

func length[T any](seq iter.Seq[T]) (n int) {
	for range seq {
		n++
	}
	return n
}
