package web

import (
	"errors"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/roles"
)

// sought is what a view or a task's material is searched by.
type sought struct {
	Query string
	Kinds []string
}

// room is what a view must fit.
type room struct {
	Budget    int
	Tokenizer string
}

var usualRoom = room{Budget: 4000}

func (r *request) selectOptions(in room) (roles.SelectOptions, error) {
	if in.Budget < 1 {
		r.invalid("budget must be at least 1")
	}
	return roles.SelectOptions{Budget: in.Budget, Tokenizer: in.Tokenizer}, r.err
}

func (r *request) view() (any, error) {
	in := struct {
		sought
		room
		bb.Reader
		Board string
	}{room: usualRoom}
	if r.decode(&in) == nil && (in.Board == "" || in.Query == "") {
		r.invalid(`a view needs "board" and "query"`)
	}
	o, err := r.selectOptions(in.room)
	if err != nil {
		return nil, err
	}
	return selected(roles.Select(r.ctx, r.board, bb.Query{Board: in.Board, Text: in.Query, Kinds: in.Kinds, As: &in.Reader}, o))
}

func (r *request) leaseView() (any, error) {
	in := struct {
		held
		sought
		room
	}{room: usualRoom}
	fence, _ := r.fence(&in, &in.held) // selectOptions returns any mistake
	o, err := r.selectOptions(in.room)
	if err != nil {
		return nil, err
	}
	// No source takes fewer than ten tokens, and Pack drops the hits that it has no use for.
	q := bb.Query{Text: in.Query, Kinds: in.Kinds, Limit: min(max(in.Budget/10, usualLimit), maxLimit), NoHistory: true}
	m, err := r.board.Material(r.ctx, fence, q)
	if err != nil {
		return nil, err
	}
	return selected(roles.Pack(m.Pinned, m.Hits, o))
}

func selected(view roles.Selection, err error) (any, error) { return view, blameBudget(err) }

// blameBudget makes pinned entries that do not fit a mistake of the client's.
func blameBudget(err error) error {
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
		return bb.ErrInvalid.With("%v", err)
	}
	return err
}
