package roles

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/llm"
)

// hitsFor is how many hits are worth ranking for a budget: a few times what
// could fit, so that short ones can fill the gaps.
func hitsFor(budget int) int { return min(max(budget/10, 50), 5000) }

// A reading is the board as one view reads it.
type reading struct {
	bb.Material
	query   string
	entries map[string]bb.Entry // all that the view could show, by item id
	request contextview.Request // with no budget or instructions yet
}

// read fetches what the task may see now.
func (j *job) read(ctx context.Context) (*reading, error) {
	q := bb.Query{Guide: j.role.task, Kinds: j.role.sees, Limit: hitsFor(j.role.budget)}
	if j.role.blind {
		q.Limit = -1
	}
	m, err := j.board.Material(ctx, j.lease.Fence, q)
	if err != nil {
		return nil, fmt.Errorf("read the board: %w", err)
	}
	r := newReading(m)
	r.query = j.lease.Entry.Content()
	r.request.Entry = &r.items(j.lease.Entry)[0]
	return r, nil
}

func newReading(m bb.Material) *reading {
	r := &reading{Material: m, entries: map[string]bb.Entry{}}
	r.request = contextview.Request{Pinned: r.items(m.Pinned...), Inputs: r.items(m.Inputs...), History: r.items(m.History...)}
	for _, hit := range m.Hits {
		item := r.items(hit.Entry)[0]
		item.Score, item.Why = hit.Score, hit.Signal
		r.request.Retrieved = append(r.request.Retrieved, item)
	}
	return r
}

func (r *reading) items(entries ...bb.Entry) []contextview.Item {
	items := make([]contextview.Item, len(entries))
	for i, e := range entries {
		items[i] = contextview.Item{ID: e.ID.String(), Label: label(e), Text: e.Content()}
		r.entries[items[i].ID] = e
	}
	return items
}

// label is what a reader needs ahead of an entry's text. Each word is paid for
// on every line, so the obvious is left out.
func label(e bb.Entry) string {
	var words []string
	if e.Kind != bb.KindPassage {
		words = append(words, e.Kind)
		if e.Author != "" {
			words = append(words, "by")
		}
	}
	words = append(words, e.Author)
	if e.Author != "" && e.Run == 0 {
		words = append(words, e.Time.Format(time.DateOnly))
	}
	if e.Line > 0 {
		words = append(words, fmt.Sprintf("%s:%d", e.Source, e.Line))
	} else {
		words = append(words, e.Source)
	}
	words = append(words, e.Title)
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}

// account puts a view's placements in the board's terms.
func (r *reading) account(placements []contextview.Placement) []bb.Placement {
	account := make([]bb.Placement, len(placements))
	for i, p := range placements {
		e := r.entries[p.ID]
		account[i] = bb.Placement{ID: e.ID, Key: e.Key, Layer: string(p.Layer), Score: p.Score, Tokens: p.Tokens, Cut: p.Cut, Reason: p.Reason}
	}
	return account
}

// A Selection is the sources that fit a budget, as a role would be shown them.
type Selection struct {
	Text     string         `json:"text"`
	Tokens   int            `json:"tokens"`
	Included []bb.Placement `json:"included"`
	Omitted  []bb.Placement `json:"omitted"`
}

// Select returns the pinned entries and the best hits for q that fit in budget
// tokens of the named tokenizer. It calls no model and writes nothing.
func Select(ctx context.Context, board *bb.Client, q bb.Query, budget int, tokenizer string) (Selection, error) {
	counter, err := llm.NewCounter(tokenizer)
	if err != nil {
		return Selection{}, bb.ErrInvalid.With("%v", err)
	}
	q.Limit = hitsFor(budget)
	m, err := board.Retrieve(ctx, q)
	if err != nil {
		return Selection{}, err
	}
	r := newReading(m)
	v, err := contextview.List(r.request.Pinned, r.request.Retrieved, budget, counter)
	return Selection{v.User, v.Tokens, r.account(v.Included), r.account(v.Omitted)}, err
}

// viewForProgram is the view of a role that no model works. A program is given
// its entry and inputs whole, so they are not in it.
func (j *job) viewForProgram(ctx context.Context) (*reading, contextview.View, error) {
	counter, err := llm.NewCounter(cmp.Or(j.role.model.tokenizer, "o200k_base"))
	if err != nil {
		return nil, contextview.View{}, final{err}
	}
	r, err := j.read(ctx)
	if err != nil {
		return nil, contextview.View{}, err
	}
	request := r.request
	request.Budget, request.Entry, request.Inputs = j.role.budget, nil, nil
	v, err := contextview.Build(request, counter)
	return r, v, explain(err, j.role.name, j.role.budget)
}
