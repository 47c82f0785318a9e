package view

import (
	"cmp"
	"context"
	"errors"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// An Input is what a program gets for a task, whether it is a command or asks over HTTP.
type Input struct {
	Task   string     `json:"task"`
	Entry  bb.Entry   `json:"entry"`
	Inputs []bb.Entry `json:"inputs"`
	View   string     `json:"view"`
}

// ForProgram derives the input of a role that no model works, and returns the entries
// in its view. The entry and inputs are given whole, so they are not in the view. The
// playbooks lead it, since a program has no system message.
func (r *Candidates) ForProgram(lease protocol.Lease, c bb.Contract, tokenizer string) (Input, []bb.Entry, error) {
	counter, err := llm.NewCounter(cmp.Or(tokenizer, team.DefaultTokenizer))
	if err != nil {
		return Input{}, nil, err
	}
	request := r.Request
	request.Budget, request.Entry, request.Inputs = cmp.Or(c.Budget, team.DefaultBudget), nil, nil
	request.Pinned = append(r.Items(r.Playbooks...), request.Pinned...)
	v, err := contextview.Build(request, counter)
	return Input{c.Task, lease.Entry, append([]bb.Entry{}, r.Given()...), v.User}, r.Shown(v), OverBudget(err, lease.Task.Role, request.Budget)
}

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
	PadIDs    bool   // leave room for longer ids, as a model's view does
	// Team, if it has embeddings, adds them to the search. Entries that have no
	// vector yet are given one.
	Team *team.Team
}

// Select returns the pinned entries and the best hits for q that fit the budget.
func Select(ctx context.Context, board *bb.Client, q protocol.Query, o SelectOptions) (Selection, error) {
	m, err := Retrieve(ctx, board, q, o)
	if err != nil {
		return Selection{}, err
	}
	return Pack(m.Pinned, m.Hits, o)
}

// Retrieve reads what [Select] chooses from.
func Retrieve(ctx context.Context, board *bb.Client, q protocol.Query, o SelectOptions) (protocol.Material, error) {
	q.Limit = hitsFor(o.Budget)
	fetch := func(q protocol.Query) (protocol.Material, error) { return protocol.Of(board).Retrieve(ctx, q) }
	if !o.Team.Embeds() {
		return fetch(q)
	}
	e, err := NewEmbedder(o.Team)
	if err != nil {
		return protocol.Material{}, err
	}
	// Whoever asks for a selection is measuring, and must not be given a lesser one unawares.
	m, trouble, err := e.Read(ctx, board, q, fetch, func() (bool, error) { return false, nil })
	return m, cmp.Or(err, trouble)
}

// Pack returns the required entries whole, and as many of the hits as fit after them, best first.
func Pack(required []bb.Entry, hits []bb.Hit, o SelectOptions) (Selection, error) {
	counter, err := llm.NewCounter(cmp.Or(o.Tokenizer, team.DefaultTokenizer))
	if err != nil {
		return Selection{}, bb.ErrInvalid.With("%v", err)
	}
	r := NewCandidates(protocol.Query{}, protocol.Material{Pinned: required, Hits: hits[:min(len(hits), hitsFor(o.Budget))]})
	v, err := contextview.List(r.Request.Pinned, r.Request.Retrieved, o.Budget, counter.PadIDs(o.PadIDs))
	return Selection{v.User, v.Tokens, r.Placements(v.Included), r.Placements(v.Omitted)}, err
}

// PackOrCut is [Pack] for a reader who can ask for the rest. If the required entries do not fit
// whole, they lead the hits and are cut like them. It returns the entries that it cut or left out.
func PackOrCut(required []bb.Entry, hits []bb.Hit, budget int) (text string, rest []bb.EntryID, err error) {
	var all []bb.Hit
	for _, e := range required {
		all = append(all, bb.Hit{Entry: e, Score: 1})
	}
	all = append(all, hits...)
	// Each takes a token at least, so these are enough to overflow, and the rest need not be counted.
	s, err := Pack(required[:min(len(required), max(budget, 0)+1)], hits, SelectOptions{Budget: budget})
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
		s, err = Pack(nil, all, SelectOptions{Budget: budget})
	}
	whole := map[bb.EntryID]bool{}
	for _, p := range s.Included {
		whole[p.ID] = !p.Cut
	}
	for _, hit := range all {
		if !whole[hit.ID] {
			rest = append(rest, hit.ID)
		}
	}
	return s.Text, contract.Unique(rest), err
}
