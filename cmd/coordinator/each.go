package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"runtime/debug"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// splitEachPaths moves the arguments before the goal to --each, and returns the rest.
// A shell expands --each *.pdf to one flag value followed by such arguments.
func (c *runCommand) splitEachPaths(args []string) ([]string, error) {
	if c.each == nil {
		return args, nil
	}
	paths := len(args)
	if c.resume == 0 {
		paths = max(paths-1, 0)
	}
	c.each, args = append(c.each, args[:paths]...), args[paths:]
	if c.goal.Scope != "" {
		return nil, bb.ErrInvalid.With("--each gives every item a scope of its own, so it cannot go with --scope; use a --board to keep runs apart")
	}
	for _, goal := range args {
		if goal == documents.StandardInput && slices.Contains(c.each, goal) {
			return nil, bb.ErrInvalid.With("standard input can hold the goal or the items, not both")
		}
		if _, err := os.Stat(goal); err == nil && paths > 0 {
			return nil, bb.ErrInvalid.With("the last argument, %q, is a file; give the goal after the paths", goal)
		}
	}
	return args, nil
}

// prepareItems checks that the team and --each suit each other, and finds the
// items of a new run.
func (c *runCommand) prepareItems(ctx context.Context) error {
	switch rules := c.team.Rules(); {
	case c.resume != 0:
		return nil
	case c.each == nil:
		return contract.CheckStart(rules, c.goal)
	case !contract.WokenBy(rules, bb.KindItem):
		return bb.ErrInvalid.With("no role of team %s is woken by an item; one needs when: {kind: item}, as in: coordinator init --from extract", rules.Team)
	}
	return c.findItems(ctx)
}

// readingMemory is a little more than the cells of the largest workbook take.
const readingMemory = 380 << 20

// limitMemory has garbage collected early while files are read, until restore is called.
// The heap would otherwise grow to twice what is in use.
func limitMemory() (restore func()) {
	was := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(was, readingMemory))
	return func() { debug.SetMemoryLimit(was) }
}

func (c *runCommand) findItems(ctx context.Context) (err error) {
	defer limitMemory()()
	var input []byte
	if slices.Contains(c.each, documents.StandardInput) {
		if input, err = readInput(ctx, documents.MaxInputBytes+1); err != nil {
			return err
		}
	}
	if c.items, err = documents.FindItemsFrom(ctx, cmp.Or(c.namedFrom, "."), input, c.encoding, c.each...); err != nil {
		return err
	}
	if c.items.Count == 0 {
		noteSkips(c.items.Report())
		return bb.ErrInvalid.With("--each found no item to work on")
	}
	return nil
}

// postItems posts the items that a run still lacks. batch reports whether the run
// was started with --each.
func (c *runCommand) postItems(ctx context.Context, board *bb.Client, run bb.Run) (batch bool, err error) {
	task, err := runs.PostingTask(ctx, board, run)
	if err != nil || task.ID == 0 {
		return false, err
	}
	if task.State.Open() {
		if err := c.postRemaining(ctx, board, run, task); err != nil {
			return true, err
		}
	}
	if task, err = board.Task(ctx, task.ID); task.State == bb.TaskDone {
		c.each = nil // no later command needs the files
	}
	return true, err
}

func (c *runCommand) postRemaining(ctx context.Context, board *bb.Client, run bb.Run, task bb.Task) error {
	goal, err := board.Entry(ctx, run.ID)
	if err != nil {
		return err
	}
	if run.RerunOf != 0 {
		hasNoPaths := c.items == nil && (c.resume == 0 || len(goal.Tags) == 0)
		if err := runs.CopyPosted(ctx, board, run, hasNoPaths); err != nil || hasNoPaths {
			return err
		}
	}
	if c.items == nil {
		if err := c.findItemsAgain(ctx, goal); err != nil {
			return err
		}
	}
	if !c.dryRun {
		cli.Note("Posting %s. If this is interrupted, go on with:\n  %s", cli.Count(c.items.Count, "item"), c.resumeCommand(run.ID))
	}
	defer limitMemory()()
	bar := cli.NewBar()
	total, err := c.items.Post(ctx, board, goal, func(done int) {
		bar.Set(int64(done), int64(c.items.Count), fmt.Sprintf("%d of %s posted", done, cli.Count(c.items.Count, "item")))
	})
	bar.Clear()
	if err != nil {
		return err
	}
	report := c.items.Report()
	noteSkips(report)
	if total == 0 {
		if _, err := board.Cancel(ctx, run.ID); err != nil {
			return err
		}
		return bb.ErrInvalid.With("--each found no item to work on")
	}
	var unread []string
	for _, skip := range report.Skipped {
		if skip.Failed {
			unread = append(unread, skip.Path)
		}
	}
	return runs.EndPosting(ctx, board, task, unread)
}

// findItemsAgain finds the items of a resumed run. It reads only paths from the command
// line, never paths stored on the board. The two must match, since a path identifies an item.
func (c *runCommand) findItemsAgain(ctx context.Context, goal bb.Entry) error {
	if c.each != nil {
		if err := c.findItems(ctx); err != nil || slices.Equal(c.items.Sources, goal.Tags) {
			return err
		}
	}
	c.each = goal.Tags
	return bb.ErrInvalid.With("run %s has items still to post. From the folder where it started, and with the same input, run:\n  %s", goal.ID, c.resumeCommand(goal.ID))
}

// itemOfTask returns the file, row or line of the item that a task works on, if there is one.
func itemOfTask(ctx context.Context, board *bb.Client, t bb.Task) (string, error) {
	places, err := protocol.Of(board).ItemPlaces(ctx, t.Entry)
	if err != nil {
		return "", err
	}
	return places[0], nil
}

// A placed is a record with the file, row or line of its item, if it has one.
type placed[T any] struct {
	record T
	item   string
}

// withItems adds their items to the records of a list, with one request for many.
// The function about gives a record's entry, and how much memory the record takes.
func withItems[T any](ctx context.Context, board *bb.Client, list iter.Seq2[T, error], about func(T) (entry bb.EntryID, bytes int)) iter.Seq2[placed[T], error] {
	const maxRecords, maxBytes = 500, 4 << 20
	return func(yield func(placed[T], error) bool) {
		var (
			records []T
			ids     []bb.EntryID
			bytes   int
		)
		flush := func() (goOn bool) {
			places, err := protocol.Of(board).ItemPlaces(ctx, ids...)
			if err != nil {
				yield(placed[T]{}, err)
				return false
			}
			for i, record := range records {
				if !yield(placed[T]{record, places[i]}, nil) {
					return false
				}
			}
			records, ids, bytes = nil, nil, 0
			return true
		}
		for record, err := range list {
			if err != nil {
				yield(placed[T]{}, err)
				return
			}
			id, size := about(record)
			records, ids, bytes = append(records, record), append(ids, id), bytes+size
			if (len(records) == maxRecords || bytes >= maxBytes) && !flush() {
				return
			}
		}
		flush()
	}
}

// onItem puts the place of an item, if there is one, before what is said of it.
func onItem(place, text string) string {
	if place == "" || text == "" {
		return place + text
	}
	return place + ": " + text
}
