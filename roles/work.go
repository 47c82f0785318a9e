package roles

import (
	"cmp"
	"context"
	"fmt"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Work is one task, as the worker of an external role meets it. The board is read
// only for what the worker asks for.
type Work struct {
	Task  string   // the role's task in the team file
	Entry bb.Entry // the one that woke the role

	job *job
}

// WorkOf is for a program that leases tasks itself, with no team file and no [Agent].
func WorkOf(board *bb.Client, lease bb.Lease) *Work {
	c := cmp.Or(lease.Contract, &bb.Contract{})
	r := &role{
		name: lease.Task.Role, task: c.Task, model: defaultModel,
		budget: cmp.Or(c.Budget, defaultBudget), sees: c.Sees, blind: c.NoSearch, history: !c.NoHistory,
	}
	return (&job{agent: &Agent{}, client: protocol.Of(board), board: protocol.Of(board), lease: lease, role: r, log: zap.NewNop()}).newWork()
}

func (j *job) newWork() *Work { return &Work{Task: j.role.task, Entry: j.lease.Entry, job: j} }

// Inputs returns, whole, the run's first entry, the nearest ancestor of each kind,
// and what a gather collected.
func (w *Work) Inputs(ctx context.Context) ([]bb.Entry, error) {
	m, err := w.job.board.Material(ctx, w.job.lease.Fence, bb.Query{Limit: -1, NoHistory: true})
	if err != nil {
		return nil, fmt.Errorf("read the board: %w", err)
	}
	return m.Inputs, nil
}

// View returns the pinned entries, history and best hits that fit the role's
// budget, as a model would be shown them. The entry and the inputs are not in it.
func (w *Work) View(ctx context.Context) (string, error) {
	j := *w.job // reading leaves a trace in the job, and a worker may ask from several goroutines
	j.reads = nil
	_, v, err := j.viewForProgram(ctx)
	return v.User, err
}
