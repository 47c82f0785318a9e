package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
)

type entryID = blackboard.EntryID

// A replanting writes an export to a board, with its links. It learns each new id
// by reading the board and matching fingerprints, which also finds the entries
// that an earlier import wrote. So no entry needs a key that it did not have.
type replanting struct {
	*upload
	unmatched map[fingerprint][]entryID // the board's entries that no line has claimed
	read      entryID                   // the last of them
	ids       map[entryID]entryID       // by exported id; zero while queued
	// home is whether the export came from this space, where its ids still hold.
	home bool
	lost int

	queue []blackboard.Entry
	bytes int
}

// importExport writes nothing of a file with a bad line.
func (u *upload) importExport(ctx context.Context, f file) error {
	u.meter.next(f)
	count := 0
	for _, err := range f.exported(u.options.Scope) {
		if err = cmp.Or(ctx.Err(), err); ctx.Err() != nil {
			return err
		} else if err != nil {
			u.report.fail(f.source, err)
			return nil
		}
		count++
	}
	r := replanting{upload: u, unmatched: map[fingerprint][]entryID{}, ids: map[entryID]entryID{}}
	if err := cmp.Or(u.flush(ctx), r.readBoard(ctx)); err != nil {
		return err
	}
	for e, err := range f.exported(u.options.Scope) {
		if err == nil {
			err = r.plant(ctx, e)
		}
		if err != nil {
			return fmt.Errorf("import %s: %w", f.source, err)
		}
		u.meter.within(len(r.ids), count)
	}
	u.report.Files++
	if r.lost > 0 {
		u.report.skipPart(f.source, fmt.Sprintf("%d of its links, to entries that it does not hold; export with --history, and with no filter, to keep them", r.lost), false)
	}
	return r.write(ctx)
}

func (r *replanting) plant(ctx context.Context, e blackboard.Entry) error {
	if len(r.ids) == 0 {
		there, err := r.client.Entry(ctx, e.ID)
		r.home = err == nil && there.Board == e.Board && there.Time.Equal(e.Time)
	}
	queued := func(id entryID) bool { now, met := r.ids[id]; return met && now == 0 }
	if r.bytes >= batchBytes || slices.ContainsFunc(linksOf(e), queued) {
		if err := r.write(ctx); err != nil {
			return err
		}
	}
	sameBoard, parent, covers := e.Board == r.options.Board, e.Parent, e.Covers
	e, lost := relink(e, func(id entryID) entryID {
		bound := id == parent || e.Kind == blackboard.KindEpisode && slices.Contains(covers, id) // to the entry's own board
		if now, met := r.ids[id]; met || !r.home || bound && !sameBoard {
			return now
		}
		return id
	})
	r.lost += lost
	if r.match(e) {
		r.report.Unchanged++
	} else {
		r.ids[e.ID] = 0
		r.queue, r.bytes = append(r.queue, e), r.bytes+weigh(e)
	}
	if e.Retracted {
		return r.retract(ctx, e.ID)
	}
	return nil
}

// match claims the board's copy of e, if there is one.
func (r *replanting) match(e blackboard.Entry) bool {
	sum := fingerprintOf(e)
	copies := r.unmatched[sum]
	if len(copies) == 0 {
		return false
	}
	if r.ids[e.ID], r.unmatched[sum] = copies[0], copies[1:]; len(copies) == 1 {
		delete(r.unmatched, sum)
	}
	return true
}

// retract comes before the next line, which may write the same key anew.
func (r *replanting) retract(ctx context.Context, exported entryID) error {
	if err := r.write(ctx); err != nil {
		return err
	}
	e, err := r.client.Entry(ctx, r.ids[exported])
	if err == nil && e.Current() {
		r.report.Retracted++
		_, err = r.client.Retract(ctx, e.ID)
	}
	return err
}

func (r *replanting) write(ctx context.Context) error {
	if len(r.queue) == 0 {
		return nil
	}
	n, err := r.client.Import(ctx, blackboard.Import{Board: r.options.Board, Wake: r.options.Wake, Entries: r.queue})
	r.report.count(n)
	if err = cmp.Or(err, r.readBoard(ctx)); err != nil {
		return err
	}
	for _, e := range r.queue {
		if !r.match(e) { // the board changed it, as when it takes its parent's scope
			return blackboard.ErrInvalid.With("%s is not as export wrote it: a line needs the scope of its parent, and may not repeat another", e.ID)
		}
	}
	r.queue, r.bytes = nil, 0
	return nil
}

// readBoard takes in the entries that are new since it last looked.
func (r *replanting) readBoard(ctx context.Context) error {
	for e, err := range r.client.Entries(ctx, blackboard.Filter{Board: r.options.Board, History: true, After: uint64(r.read)}) {
		if errors.Is(err, blackboard.ErrNotFound) { // the first write makes the board
			break
		} else if err != nil {
			return err
		}
		sum := fingerprintOf(e)
		r.unmatched[sum], r.read = append(r.unmatched[sum], e.ID), e.ID
	}
	return nil
}
