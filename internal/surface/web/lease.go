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
	wait := time.Duration(r.intParam("wait", defaultWait, 0, maxWait)) * time.Second
	agent, err := r.agent()
	if err != nil {
		return nil, err
	}
	if err := r.board.Announce(r.ctx, agent); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	go r.board.KeepListed(ctx, agent, nil)
	lease, err := r.board.LeaseWithin(ctx, wait, agent)
	if lease == nil {
		return nil, err
	}
	return lease, err
}

// leaseToken is the part of a body that proves a lease on the task in the path.
type leaseToken struct{ Token uint64 }

// fence reads a body, of which proof is a part.
func (r *request) fence(body any, proof *leaseToken) (protocol.Fence, error) {
	task := readID[bb.TaskID](r, r.http.PathValue("id"))
	if r.decode(body) == nil && proof.Token == 0 {
		r.invalid(`the body needs "token", the number in the lease's fence`)
	}
	return protocol.Fence{Task: task, Token: proof.Token}, r.err
}

func (r *request) renew() (any, error) {
	var in leaseToken
	fence, err := r.fence(&in, &in)
	if err != nil {
		return nil, err
	}
	return nil, r.board.Renew(r.ctx, fence)
}

func (r *request) input() (any, error) {
	var in leaseToken
	fence, err := r.fence(&in, &in)
	if err != nil {
		return nil, err
	}
	lease, err := r.board.LeaseOf(r.ctx, fence)
	if err != nil {
		return nil, err
	}
	asked := *cmp.Or(lease.Contract, &bb.Contract{})
	q := view.QueryFor(asked)
	m, err := r.board.Material(r.ctx, fence, q)
	if err != nil {
		return nil, err
	}
	input, _, err := view.NewCandidates(q, m).ForProgram(lease, asked, "")
	return input, overflowAsInvalid(err)
}

func (r *request) material() (any, error) {
	in := struct {
		leaseToken
		searchFields
		Limit int
	}{Limit: defaultHits}
	fence, err := r.fence(&in, &in.leaseToken)
	if err != nil {
		return nil, err
	}
	return r.board.Material(r.ctx, fence, protocol.Query{Text: in.Query, Kinds: in.Kinds, Limit: cmp.Or(in.Limit, -1)})
}

func (r *request) finish() (any, error) {
	var in struct {
		leaseToken
		protocol.Outcome
	}
	fence, err := r.fence(&in, &in.leaseToken)
	if err != nil {
		return nil, err
	}
	return nil, r.board.Finish(r.idempotentCtx(), fence, in.Outcome)
}

// searchFields is what a view or a task's material is searched by.
type searchFields struct {
	Query string
	Kinds []string
}

// budgetFields is what a view must fit.
type budgetFields struct {
	Budget    int
	Tokenizer string
}

var defaultBudget = budgetFields{Budget: 4000}

func (r *request) selectOptions(in budgetFields) (view.SelectOptions, error) {
	if in.Budget < 1 {
		r.invalid("budget must be at least 1")
	}
	return view.SelectOptions{Budget: in.Budget, Tokenizer: in.Tokenizer}, r.err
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
	o, err := r.selectOptions(in.budgetFields)
	if err != nil {
		return nil, err
	}
	return selected(view.Select(r.ctx, r.board.Client, protocol.Query{Board: in.Board, Text: in.Query, Kinds: in.Kinds, As: &in.Reader}, o))
}

func (r *request) leaseView() (any, error) {
	in := struct {
		leaseToken
		searchFields
		budgetFields
	}{budgetFields: defaultBudget}
	fence, _ := r.fence(&in, &in.leaseToken) // selectOptions returns any mistake
	o, err := r.selectOptions(in.budgetFields)
	if err != nil {
		return nil, err
	}
	q := view.QueryFor(bb.Contract{Budget: in.Budget, Sees: in.Kinds, NoHistory: true})
	q.Text = in.Query
	m, err := r.board.Material(r.ctx, fence, q)
	if err != nil {
		return nil, err
	}
	return selected(view.Pack(append(m.Playbooks, m.Pinned...), m.Hits, o))
}

func selected(s view.Selection, err error) (any, error) { return s, overflowAsInvalid(err) }

// overflowAsInvalid makes pinned entries that do not fit a mistake of the client's.
func overflowAsInvalid(err error) error {
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
		return bb.ErrInvalid.With("%v", err)
	}
	return err
}
