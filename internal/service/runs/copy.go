package runs

import (
	"context"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// CopyPosted gives a rerun what was posted beneath the goal of the run that [Latest] gives: all of it, which
// ends the posting, or all but the items, if the caller will post those. It can be called again after an interruption.
func CopyPosted(ctx context.Context, board *bb.Client, rerun bb.Run, withItems bool) error {
	task, err := PostingTask(ctx, board, rerun)
	if err != nil || !task.State.Open() {
		return err
	}
	from, err := Latest(ctx, board, rerun.RerunOf, rerun.ID)
	if err != nil {
		return err
	}
	c := copier{board: board, from: from.ID, rerun: rerun, has: map[string]int{}}
	for e, err := range board.Entries(ctx, bb.Filter{Run: rerun.ID, History: true}) {
		if err != nil {
			return err
		}
		if isPostedBeneath(rerun.ID, e) {
			c.has[e.Key+"\x00"+e.Content()]++
		}
	}
	for e, err := range board.Entries(ctx, bb.Filter{Board: rerun.Board, After: uint64(from.ID), History: true}) {
		if err == nil && e.ID >= rerun.ID {
			break
		}
		if err == nil {
			err = c.add(ctx, e, withItems)
		}
		if err != nil {
			return err
		}
	}
	if err := c.flush(ctx); err != nil || !withItems {
		return err
	}
	earlier, err := PostingTask(ctx, board, from)
	if err != nil {
		return err
	}
	return EndPosting(ctx, board, task, Unread(earlier))
}

// A copier writes in batches. As when they were first posted, an item's passages go before it.
type copier struct {
	board *bb.Client
	from  bb.EntryID
	rerun bb.Run
	has   map[string]int // how many entries with a key and content the rerun had already

	passages, posts []bb.Entry
	bytes           int
}

func (c *copier) add(ctx context.Context, e bb.Entry, withItems bool) error {
	const batchEntries, batchBytes = 500, 2 << 20
	run, key := access.ItemOf(e.Scope)
	ofItem := run == c.from
	if ofItem {
		e.Scope = access.ItemScope(c.rerun.ID, key)
	}
	// A later rerun that was cut off may have taken a key over.
	tookKey := e.Key != "" && e.Scope == c.rerun.Scope && slices.Contains(c.rerun.Replaces, e.Run) && isPostedBeneath(e.Run, e)
	switch name := e.Key + "\x00" + e.Content(); {
	case !e.Current(), ofItem && !withItems:
		return nil
	case ofItem && e.Run == 0 && !e.System:
		c.passages = append(c.passages, e)
	case !isPostedBeneath(c.from, e) && !tookKey:
		return nil
	case c.has[name] > 0:
		c.has[name]--
	default:
		e.Parent = c.rerun.ID
		c.posts = append(c.posts, e)
	}
	if c.bytes += len(e.Content()); c.bytes < batchBytes && len(c.passages)+len(c.posts) < batchEntries {
		return nil
	}
	return c.flush(ctx)
}

func (c *copier) flush(ctx context.Context) error {
	err := protocol.Of(c.board).PostItems(ctx, c.rerun.Board, c.passages, c.posts)
	c.passages, c.posts, c.bytes = nil, nil, 0
	return err
}
