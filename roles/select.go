package roles

import (
	"cmp"
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/llm"
)

// A Selection is the sources that fit a budget, as a role would be shown them.
type Selection struct {
	Text     string         `json:"text"`
	Tokens   int            `json:"tokens"`
	Included []bb.Placement `json:"included"`
	Omitted  []bb.Placement `json:"omitted"`
}

// SelectOptions say how a Selection is made.
type SelectOptions struct {
	Budget    int
	Tokenizer string // default: o200k_base
	// Team, if it has embeddings, adds them to the search. Entries that have no
	// vector yet are given one.
	Team *Team
}

// Select returns the pinned entries and the best hits for q that fit the budget.
func Select(ctx context.Context, board *bb.Client, q bb.Query, o SelectOptions) (Selection, error) {
	counter, err := llm.NewCounter(cmp.Or(o.Tokenizer, defaultModel.tokenizer))
	if err != nil {
		return Selection{}, bb.ErrInvalid.With("%v", err)
	}
	q.Limit = hitsFor(o.Budget)
	m, err := retrieve(ctx, board, q, o.Team)
	if err != nil {
		return Selection{}, err
	}
	r := newReading(m)
	v, err := contextview.List(r.request.Pinned, r.request.Retrieved, o.Budget, counter)
	return Selection{v.User, v.Tokens, r.account(v.Included), r.account(v.Omitted)}, err
}

func retrieve(ctx context.Context, board *bb.Client, q bb.Query, team *Team) (bb.Material, error) {
	fetch := func(q bb.Query) (bb.Material, error) { return board.Retrieve(ctx, q) }
	if team == nil || team.embeddings == nil {
		return fetch(q)
	}
	e, err := new(endpoints).openEmbedder(team.embeddings)
	if err != nil {
		return bb.Material{}, err
	}
	// Whoever asks for a selection is measuring, and must not be given a lesser one unawares.
	m, trouble, err := e.read(ctx, board, q, fetch, func() (bool, error) { return false, nil })
	return m, cmp.Or(err, trouble)
}
