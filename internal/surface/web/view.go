package web

import (
	"errors"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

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

func selected(s view.Selection, err error) (any, error) { return s, blameBudget(err) }

// blameBudget makes pinned entries that do not fit a mistake of the client's.
func blameBudget(err error) error {
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
		return bb.ErrInvalid.With("%v", err)
	}
	return err
}
