package web

import (
	"cmp"
	"context"
	"errors"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	defaultWait, maxWait = 25, 300 // seconds
	defaultHits          = 20
)

// announce reads the body as an agent, and puts it on the list of agents.
func (r *request) announce() (bb.Agent, error) {
	agent := bb.Agent{Slots: 1}
	if err := r.decode(&agent); err != nil {
		return agent, err
	}
	if agent.ID == "" || len(agent.ID) > 256 || agent.Team == "" || len(agent.Roles) == 0 {
		return agent, bb.ErrInvalid.With(`an agent needs an "id" of at most 256 bytes, a "team" and "roles"`)
	}
	return agent, r.board.Announce(r.ctx, agent)
}

func (r *request) postAgent() (any, error) {
	_, err := r.announce()
	return nil, err
}

func (r *request) lease() (any, error) {
	wait := time.Duration(r.intParam("wait", defaultWait, 0, maxWait)) * time.Second
	agent, err := r.announce()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	later := time.AfterFunc(protocol.AnnounceEvery, func() { r.board.KeepListed(ctx, agent, nil) })
	defer later.Stop()
	lease, err := r.board.LeaseWithin(ctx, wait, agent)
	if lease == nil {
		return nil, err
	}
	lease.Precedent = nil // it is for agents, which reuse the calls of earlier runs
	return lease, err
}

// A leaseBody is a request body that embeds leaseToken.
type leaseBody interface{ token() uint64 }

// leaseToken proves that the client holds the lease on the task in the path.
type leaseToken struct{ Token uint64 }

func (t leaseToken) token() uint64 { return t.Token }

// withLease decodes the request into body, and calls fn with the fence that it names.
func (r *request) withLease(body leaseBody, fn func(protocol.Fence) (any, error)) (any, error) {
	task := readID[bb.TaskID](r, r.http.PathValue("id"))
	if err := r.decode(body); err != nil {
		return nil, err
	}
	if body.token() == 0 {
		return nil, bb.ErrInvalid.With(`the body needs "token", the number in the lease's fence`)
	}
	return fn(protocol.Fence{Task: task, Token: body.token()})
}

func (r *request) renew() (any, error) {
	return r.withLease(&leaseToken{}, func(fence protocol.Fence) (any, error) { return nil, r.board.Renew(r.ctx, fence) })
}

func (r *request) input() (any, error) {
	return r.withLease(&leaseToken{}, func(fence protocol.Fence) (any, error) {
		lease, err := r.board.LeaseOf(r.ctx, fence)
		if err != nil {
			return nil, err
		}
		contract := *cmp.Or(lease.Contract, &bb.Contract{})
		q := view.QueryFor(contract)
		_, stop := r.board.KeepAlive(r.ctx, lease) // A large gather may take longer than a term, while the worker only waits.
		defer stop()
		m, err := r.board.Material(r.ctx, fence, q)
		if err != nil {
			return nil, err
		}
		input, _, err := view.NewCandidates(q, m).ForProgram(lease, contract, "")
		return input, overflowAsInvalid(err)
	})
}

func (r *request) material() (any, error) {
	in := struct {
		leaseToken
		searchFields
		Limit int
	}{Limit: defaultHits}
	return r.withLease(&in, func(fence protocol.Fence) (any, error) {
		return r.board.Material(r.ctx, fence, protocol.Query{Text: in.Query, Kinds: in.Kinds, Limit: cmp.Or(in.Limit, -1), Whole: true})
	})
}

func (r *request) finish() (any, error) {
	var in struct {
		leaseToken
		protocol.Outcome
	}
	return r.withLease(&in, func(fence protocol.Fence) (any, error) {
		if in.Approval != nil && in.Approval.Saved { // it goes with a precedent, and would approve the call unasked
			return nil, bb.ErrInvalid.With(`an approval has no field "saved"`)
		}
		return nil, r.board.Finish(r.idempotentCtx(), fence, in.Outcome)
	})
}

// searchFields holds the query of a view or material request.
type searchFields struct {
	Query string
	Kinds []string
}

// budgetFields holds the token budget of a view request.
type budgetFields struct {
	Budget    int
	Tokenizer string
}

var defaultBudget = budgetFields{Budget: 4000}

func (b budgetFields) options() (view.SelectOptions, error) {
	if b.Budget < 1 {
		return view.SelectOptions{}, bb.ErrInvalid.With("budget must be at least 1")
	}
	return view.SelectOptions{Budget: b.Budget, Tokenizer: b.Tokenizer}, nil
}

func (r *request) view() (any, error) {
	in := struct {
		searchFields
		budgetFields
		bb.Reader
		Board string
	}{budgetFields: defaultBudget}
	if r.decode(&in) == nil && (in.Board == "" || in.Query == "") {
		r.invalid(`a view needs "board" and "query"`)
	}
	o, err := in.options()
	if err = cmp.Or(r.err, err); err != nil {
		return nil, err
	}
	s, err := view.Select(r.ctx, r.board.Client, protocol.Query{Board: in.Board, Text: in.Query, Kinds: in.Kinds, As: &in.Reader}, o)
	return s, overflowAsInvalid(err)
}

func (r *request) leaseView() (any, error) {
	in := struct {
		leaseToken
		searchFields
		budgetFields
	}{budgetFields: defaultBudget}
	return r.withLease(&in, func(fence protocol.Fence) (any, error) {
		o, err := in.options()
		if err != nil {
			return nil, err
		}
		q := view.QueryFor(bb.Contract{Budget: in.Budget, Sees: in.Kinds, NoHistory: true})
		q.Text, q.NoGathered = in.Query, true
		m, err := r.board.Material(r.ctx, fence, q)
		if err != nil {
			return nil, err
		}
		s, err := view.Pack(append(m.Playbooks, m.Pinned...), m.Hits, o)
		return s, overflowAsInvalid(err)
	})
}

// overflowAsInvalid reports a budget too small for the pinned entries as the client's error.
func overflowAsInvalid(err error) error {
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
		return bb.ErrInvalid.With("%v", err)
	}
	return err
}
