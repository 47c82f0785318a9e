package web

import (
	"cmp"
	"context"
	"errors"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	usualWait, maxWait = 25, 300 // seconds
	// oneLook is the least wait: long enough to ask the coordinator once.
	oneLook = 100 * time.Millisecond
	// announceEvery keeps a waiting agent on the list of agents.
	announceEvery = 2 * time.Second
	usualHits     = 20
)

// agent reads the body as an agent.
func (r *request) agent() (bb.Agent, error) {
	agent := bb.Agent{Slots: 1}
	if r.decode(&agent) == nil && (agent.ID == "" || len(agent.ID) > 256 || agent.Team == "" || len(agent.Roles) == 0) {
		r.invalid(`an agent needs an "id" of at most 256 bytes, a "team" and "roles"`)
	}
	return agent, r.err
}

func (r *request) announce() (any, error) {
	agent, err := r.agent()
	if err != nil {
		return nil, err
	}
	return nil, r.board.Announce(r.ctx, agent)
}

func (r *request) lease() (any, error) {
	wait := time.Duration(r.number("wait", usualWait, 0, maxWait)) * time.Second
	agent, err := r.agent()
	if err != nil {
		return nil, err
	}
	if err := r.board.Announce(r.ctx, agent); err != nil {
		return nil, err
	}
	waiting, stop := context.WithTimeout(r.ctx, max(wait, oneLook))
	defer stop()
	go r.keepListed(waiting, agent)
	lease, err := r.board.Lease(waiting, agent)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, nil
	case err == nil && r.ctx.Err() != nil:
		return nil, cmp.Or(r.release(lease.Fence), r.ctx.Err())
	}
	return lease, err
}

func (r *request) keepListed(ctx context.Context, agent bb.Agent) {
	for {
		select {
		case <-time.After(announceEvery):
			_ = r.board.Announce(ctx, agent) // the list only informs people
		case <-ctx.Done():
			return
		}
	}
}

// release hands back a lease whose asker has gone, so that it costs no attempt.
func (r *request) release(fence bb.Fence) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), closeWithin)
	defer cancel()
	return r.board.Finish(ctx, fence, bb.Outcome{Release: true})
}

// held is the part of a body that proves a lease on the task in the path.
type held struct{ Token uint64 }

// fence reads a body, of which proof is a part.
func (r *request) fence(body any, proof *held) (bb.Fence, error) {
	task := readID[bb.TaskID](r, r.http.PathValue("id"))
	if r.decode(body) == nil && proof.Token == 0 {
		r.invalid(`the body needs "token", the number in the lease's fence`)
	}
	return bb.Fence{Task: task, Token: proof.Token}, r.err
}

func (r *request) renew() (any, error) {
	var in held
	fence, err := r.fence(&in, &in)
	if err != nil {
		return nil, err
	}
	return nil, r.board.Renew(r.ctx, fence)
}

func (r *request) material() (any, error) {
	in := struct {
		held
		sought
		Limit int
	}{Limit: usualHits}
	fence, err := r.fence(&in, &in.held)
	if err != nil {
		return nil, err
	}
	return r.board.Material(r.ctx, fence, bb.Query{Text: in.Query, Kinds: in.Kinds, Limit: cmp.Or(in.Limit, -1)})
}

func (r *request) finish() (any, error) {
	var in struct {
		held
		bb.Outcome
	}
	fence, err := r.fence(&in, &in.held)
	if err != nil {
		return nil, err
	}
	return nil, r.board.Finish(r.once(), fence, in.Outcome)
}
