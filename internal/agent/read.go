package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// read fetches what the task's view may hold now.
func (j *job) read(ctx context.Context) (*view.Candidates, error) {
	return j.readFor(ctx, view.QueryFor(j.role.Contract()))
}

// readFor is read with a narrower query.
func (j *job) readFor(ctx context.Context, q protocol.Query) (*view.Candidates, error) {
	r, err := j.search(ctx, q)
	if errors.Is(err, bb.ErrInvalid) {
		return nil, gate.Final{Err: err}
	} else if err != nil {
		return nil, fmt.Errorf("read the board: %w", err)
	}
	r.Entry, r.Request.Entry, r.Request.Layout = j.lease.Entry, &r.Items(j.lease.Entry)[0], j.role.Layout
	return r, nil
}

// search reads the board for a query, which by default is the task's entry.
func (j *job) search(ctx context.Context, q protocol.Query) (*view.Candidates, error) {
	var (
		m            protocol.Material
		trouble, err error
		claimed      string
	)
	q.Text = cmp.Or(q.Text, j.lease.Entry.Content())
	fetch := func(asked protocol.Query) (protocol.Material, error) {
		q.Vector = asked.Vector
		return j.board.Material(ctx, j.lease.Fence, asked)
	}
	if e := j.agent.embedder; e == nil || q.Limit < 0 {
		m, err = fetch(q)
	} else {
		defer j.unclaim(ctx, &claimed)
		m, trouble, err = e.Read(ctx, j.client, q, fetch, func() (bool, error) { return j.claim(ctx, &claimed, "vectors/"+e.Name) })
	}
	r := view.NewCandidates(q, m)
	if j.role.Engine == team.EngineModel {
		j.gate.RecordRead(r)
	}
	if trouble != nil && ctx.Err() == nil {
		j.log.Warn("search goes on without some vectors", zap.Error(trouble))
		r.Notes = append(r.Notes, trouble.Error())
	}
	return r, err
}
