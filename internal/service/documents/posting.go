package documents

import (
	"context"
	"fmt"

	"github.com/chilpan/chilpan/blackboard"
)

const (
	itemsAtOnce = 500
	// goalInItem is how much of the goal the item of a long document repeats.
	goalInItem = 1000
)

// A posting writes items beneath a goal. An item wakes its role at once, so its
// passages land first, and one that is on the board is known to be whole.
type posting struct {
	client  *blackboard.Client
	goal    blackboard.Entry
	has     map[string]bool // the keys of the run's items, with those that are queued
	stopped bool            // the run has ended

	passages, items []blackboard.Entry
	bytes           int
}

func (p *posting) add(ctx context.Context, it item) error {
	if p.has[it.Key] {
		return nil
	}
	p.has[it.Key] = true
	// With the run in its name, a scope holds nothing of an earlier run on the board.
	it.Kind, it.Parent, it.Scope = blackboard.KindItem, p.goal.ID, fmt.Sprintf("%s/%s", p.goal.ID, it.Key)
	if it.long { // a view is searched for by the entry that woke its task
		it.Text = p.goal.Text[:cutPoint(p.goal.Text, goalInItem)]
	}
	for _, e := range it.passages {
		e.Scope = it.Scope
		if err := p.queue(ctx, &p.passages, e); err != nil {
			return err
		}
	}
	return p.queue(ctx, &p.items, it.Entry)
}

func (p *posting) queue(ctx context.Context, list *[]blackboard.Entry, e blackboard.Entry) error {
	*list = append(*list, e)
	if p.bytes += weigh(e); p.bytes < batchBytes && len(p.items) < itemsAtOnce {
		return nil
	}
	return p.flush(ctx)
}

func (p *posting) flush(ctx context.Context) error {
	for _, batch := range []blackboard.Import{{Entries: p.passages}, {Entries: p.items, Wake: true}} {
		if batch.Board = p.goal.Board; len(batch.Entries) > 0 {
			if _, err := p.client.Import(ctx, batch); err != nil {
				return err
			}
		}
	}
	p.passages, p.items, p.bytes = nil, nil, 0
	run, err := p.client.Run(ctx, p.goal.ID)
	p.stopped = run.Ended()
	return err
}
