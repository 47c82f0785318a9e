package teamtest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// pollEvery is how often a trial looks whether its run has come to rest.
const pollEvery = 5 * time.Millisecond

// A Result is how one case went.
type Result struct {
	File     string      `json:"file"`
	Line     int         `json:"line"`
	Name     string      `json:"name"`
	Pass     bool        `json:"pass"`
	State    bb.RunState `json:"state,omitempty"` // of its run
	Failures []Failure   `json:"failures"`
}

// A Failure is one way in which a run differed from its case.
type Failure struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"` // a diff, or the text in question
}

// Run runs the cases in order, and fails one that takes longer than timeout. An error is none
// of a case's doing: ctx has ended, or no coordinator could be started.
func (f *File) Run(ctx context.Context, timeout time.Duration) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		for i := range f.cases {
			t := newTrial(f, &f.cases[i])
			if err := t.perform(ctx, timeout); !yield(t.result(), err) || err != nil {
				return
			}
		}
	}
}

// A trial is one run of a case.
type trial struct {
	*testCase
	file  *File
	board *bb.Client
	run   bb.Run
	// now is the coordinator's clock, in Unix nanoseconds. It stands still but to skip a
	// back-off, so the speed of the machine changes nothing.
	now atomic.Int64

	mu       sync.Mutex // the calls of one turn's tools come side by side
	names    *names
	used     map[any]bool // lines of the script, by their address
	speakers speakers
	views    []seenView
	toolRuns tally
	failures []Failure
}

func newTrial(f *File, c *testCase) *trial {
	t := &trial{testCase: c, file: f, names: newNames(), used: map[any]bool{}, speakers: speakers{}, toolRuns: tally{}, failures: []Failure{}}
	t.now.Store(cmp.Or(c.Date, time.Now()).UnixNano())
	return t
}

func (t *trial) result() Result {
	return Result{t.position.file, t.line, t.Name, len(t.failures) == 0, t.run.State, t.failures}
}

func (t *trial) fail(at position, detail, format string, args ...any) {
	if f := (Failure{at.line, at.column, fmt.Sprintf(format, args...), detail}); !slices.Contains(t.failures, f) {
		t.failures = append(t.failures, f)
	}
}

// perform runs the case on a coordinator of its own, and notes its failures.
func (t *trial) perform(ctx context.Context, timeout time.Duration) error {
	dir, err := os.MkdirTemp("", "chilpan-test-")
	if err != nil {
		return fmt.Errorf("make a folder for the case's board: %w", err)
	}
	defer os.RemoveAll(dir)
	const endless = 365 * 24 * time.Hour
	coordinator, err := server.Start(ctx, server.Options{Dir: dir, Lease: endless, Now: func() time.Time { return time.Unix(0, t.now.Load()) }})
	if err != nil {
		return err
	}
	defer coordinator.Close()
	if t.board, err = bb.NewClient(bb.Options{Dir: dir}); err != nil {
		return err
	}
	defer t.board.Close()

	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := t.play(limited); {
	case err == nil:
	case limited.Err() != nil:
		t.fail(t.position, "", "the case did not end within %s; if it only needs longer, raise --timeout", timeout)
	default:
		t.fail(t.position, "", "%v", err)
	}
	return ctx.Err()
}

// play starts the run and works it. Whenever it comes to rest, the script's people answer
// all that they can, as they would at the prompt of "coordinator run".
func (t *trial) play(ctx context.Context) error {
	standIn := &agent.StandIn{Model: t.replyAsModel, Output: t.replyAsProgram, Tool: t.runTool, Definitions: t.definitions}
	worker, err := runs.StandInAgent(t.file.team, 1, standIn) // With one slot, tasks run in the order in which they became ready.
	if err != nil {
		return err
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	asked := map[bb.TaskID]int{}
	for answered := true; answered; {
		if t.run, err = runs.Work(ctx, t.board, worker, t.run, t.awaitRest); err != nil {
			return err
		}
		if answered, err = t.actAsPeople(ctx, asked); err != nil {
			return err
		}
	}
	return t.judge(ctx)
}

// awaitRest is [bb.Client.Wait] that moves the clock on when only a back-off is left to wait for.
func (t *trial) awaitRest(ctx context.Context, id bb.EntryID) (bb.Run, error) {
	for {
		run, err := t.board.Run(ctx, id)
		if err != nil || run.State != bb.RunRunning {
			return run, err
		}
		if run.Leased == 0 {
			err = t.skipBackOff(ctx)
		}
		if err = cmp.Or(err, timing.Sleep(ctx, pollEvery)); err != nil {
			return run, err
		}
	}
}

func (t *trial) skipBackOff(ctx context.Context) error {
	var due []int64
	for task, err := range t.board.Tasks(ctx, bb.Filter{}) {
		if err != nil || task.State == bb.TaskReady || task.State == bb.TaskLeased {
			return err
		}
		if task.State == bb.TaskRetrying {
			due = append(due, task.Due.UnixNano())
		}
	}
	if due != nil {
		t.now.Store(max(t.now.Load(), slices.Min(due)))
	}
	return nil
}
