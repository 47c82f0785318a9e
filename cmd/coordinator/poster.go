package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// poster is the role that run --each adds to a team, and works itself. Its task
// on the goal is open until the last item is posted, and so holds the run and its
// gathers like any other, whatever becomes of this process. It fails if a file
// cannot be read, which tells the gathers and lets a retry read the file again.
var poster = bb.Role{Name: "post-items", When: []string{bb.KindGoal}, Writes: bb.KindItem, Attempts: 100}

// postItems posts the items that a run still lacks, and reports whether it is a
// run over items at all.
func (l *launch) postItems(ctx context.Context, board *bb.Client, run bb.Run) (batch bool, err error) {
	task, err := postingTask(ctx, board, run)
	if err != nil || task.ID == 0 {
		return false, err
	}
	if task.State.Open() {
		if err := l.post(ctx, board, run, task.ID); err != nil {
			return true, err
		}
	}
	if task, err = board.Task(ctx, task.ID); task.State == bb.TaskDone {
		l.each = nil // no later command needs the files
	}
	return true, err
}

// postingTask returns the zero Task if the run has none.
func postingTask(ctx context.Context, board *bb.Client, run bb.Run) (bb.Task, error) {
	for t, err := range board.Tasks(ctx, bb.Filter{Run: run.ID}) {
		if err != nil || t.Role == poster.Name {
			return t, err
		}
		if t.Entry != run.ID { // those on the goal come first
			break
		}
	}
	return bb.Task{}, nil
}

// pathsToPost returns what --each was given, if the run has items still to post.
func pathsToPost(ctx context.Context, board *bb.Client, run bb.Run) ([]string, error) {
	task, err := postingTask(ctx, board, run)
	if err != nil || !task.State.Open() {
		return nil, err
	}
	goal, err := board.Entry(ctx, run.ID)
	return goal.Tags, err
}

func (l *launch) post(ctx context.Context, board *bb.Client, run bb.Run, task bb.TaskID) error {
	goal, err := board.Entry(ctx, run.ID)
	if err != nil {
		return err
	}
	if l.items == nil {
		if err := l.findItemsAgain(ctx, goal); err != nil {
			return err
		}
	}
	cli.Note("Posting %s. If this is interrupted, go on with:\n  %s", cli.Count(l.items.Count, "item"), l.resumeCommand(run.ID))
	bar := cli.NewBar()
	has, err := l.items.Post(ctx, board, goal, func(done int) {
		bar.Set(int64(done), int64(l.items.Count), fmt.Sprintf("%d of %s posted", done, cli.Count(l.items.Count, "item")))
	})
	bar.Clear()
	if err != nil {
		return err
	}
	report := l.items.Report()
	noteSkips(report)
	if has == 0 {
		if _, err := board.Cancel(ctx, run.ID); err != nil {
			return err
		}
		return bb.ErrInvalid.With("--each found no item to work on")
	}
	return endPosting(ctx, board, run, task, bb.Outcome{Error: unread(report), Final: true})
}

// findItemsAgain reads only paths that the person gave, never those on the board.
// They must be the run's, since an item is known by its path.
func (l *launch) findItemsAgain(ctx context.Context, goal bb.Entry) error {
	if l.each != nil {
		if err := l.findItems(ctx); err != nil || slices.Equal(l.items.Sources, goal.Tags) {
			return err
		}
	}
	l.each = goal.Tags
	return bb.ErrInvalid.With("run %s has items still to post. From the folder where it started, and with the same input, run:\n  %s", goal.ID, l.resumeCommand(goal.ID))
}

// unread names the files that failed, if any did.
func unread(r documents.Report) string {
	var paths []string
	for _, skip := range r.Skipped {
		if skip.Failed {
			paths = append(paths, skip.Path)
		}
	}
	if paths == nil {
		return ""
	}
	return "could not read " + strings.Join(paths, ", ")
}

// endPosting takes the lease only now, so that an interruption leaves none to
// wait out. It has nothing to do if the run stops, or another command gets there first.
func endPosting(ctx context.Context, board *bb.Client, run bb.Run, task bb.TaskID, outcome bb.Outcome) error {
	self := bb.Agent{ID: "coordinator-run", Team: run.Team, Roles: []string{poster.Name}, Run: run.ID}
	for {
		if t, err := board.Task(ctx, task); err != nil || !t.State.Open() {
			return err
		}
		briefly, stop := context.WithTimeout(ctx, time.Second)
		lease, err := board.Lease(briefly, self)
		timedOut := briefly.Err() != nil
		stop()
		if err == nil {
			return board.Finish(context.WithoutCancel(ctx), lease.Fence, outcome)
		} else if !timedOut {
			return err
		}
	}
}
