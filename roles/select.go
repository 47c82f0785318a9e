package roles

import (
	"cmp"
	"context"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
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
	q.Limit = hitsFor(o.Budget)
	m, err := retrieve(ctx, board, q, o.Team)
	if err != nil {
		return Selection{}, err
	}
	return Pack(m.Pinned, m.Hits, o)
}

// Pack is [Select] for hits that were ranked some other way, best first.
func Pack(pinned []bb.Entry, hits []bb.Hit, o SelectOptions) (Selection, error) {
	counter, err := llm.NewCounter(cmp.Or(o.Tokenizer, defaultModel.tokenizer))
	if err != nil {
		return Selection{}, bb.ErrInvalid.With("%v", err)
	}
	r := newReading(bb.Material{Pinned: pinned, Hits: hits[:min(len(hits), hitsFor(o.Budget))]})
	v, err := contextview.List(r.request.Pinned, r.request.Retrieved, o.Budget, counter)
	return Selection{v.User, v.Tokens, r.account(v.Included), r.account(v.Omitted)}, err
}

// Embeds reports whether the team searches by embeddings as well as by words.
func (t *Team) Embeds() bool { return t != nil && t.embeddings != nil }

// Layouts returns the different ways in which the team shows sources to a model,
// in the order of its roles and with defaults filled in.
func (t *Team) Layouts() []contextview.Layout {
	var layouts []contextview.Layout
	for _, rule := range t.rules.Roles {
		r := t.roles[rule.Name]
		l := contextview.Layout{Format: cmp.Or(r.layout.Format, contextview.Line), Position: cmp.Or(r.layout.Position, contextview.First)}
		if r.engine == engineModel && !slices.Contains(layouts, l) {
			layouts = append(layouts, l)
		}
	}
	return layouts
}

func retrieve(ctx context.Context, board *bb.Client, q bb.Query, team *Team) (bb.Material, error) {
	fetch := func(q bb.Query) (bb.Material, error) { return protocol.Of(board).Retrieve(ctx, q) }
	if !team.Embeds() {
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
