package roles

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// hitsFor is how many hits are worth ranking for a budget: enough to fill it with
// the shortest lines, which are about 20 tokens with their labels.
func hitsFor(budget int) int { return min(max(budget/20, 50), 5000) }

// A reading is the board as one view reads it.
type reading struct {
	bb.Material
	query   string
	reach   bb.Reach
	notes   []string            // for receipts
	entries map[string]bb.Entry // all that the view could show, by item id
	request contextview.Request // with no budget or instructions yet
}

// read fetches what the task may see now.
func (j *job) read(ctx context.Context) (*reading, error) {
	q := bb.Query{Guide: j.role.task, Kinds: j.role.sees, Limit: hitsFor(j.role.budget), NoHistory: !j.role.history}
	if j.role.blind {
		q.Limit = -1
	}
	r, err := j.search(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("read the board: %w", err)
	}
	r.request.Entry, r.request.Layout = &r.items(j.lease.Entry)[0], *cmp.Or(j.agent.layout, &j.role.layout)
	return r, nil
}

// search reads the board for a query, which by default is the task's entry.
func (j *job) search(ctx context.Context, q bb.Query) (*reading, error) {
	var (
		m            bb.Material
		trouble, err error
		turn         claim
	)
	q.Text = cmp.Or(q.Text, j.lease.Entry.Content())
	fetch := func(asked bb.Query) (bb.Material, error) {
		q.Vector = asked.Vector
		return j.board.Material(ctx, j.lease.Fence, asked)
	}
	if e := j.agent.embedder; e == nil || q.Limit < 0 {
		m, err = fetch(q)
	} else {
		defer j.release(ctx, &turn)
		m, trouble, err = e.read(ctx, j.client.Client, q, fetch, func() (bool, error) { return j.claim(ctx, &turn, "vectors/"+e.name) })
	}
	j.reads = append(j.reads, bb.Read{Seq: m.Seq, Vector: q.Vector})
	r := newReading(m)
	r.query, r.reach = q.Text, bb.Reach{Kinds: q.Kinds, Limit: q.Limit, Hits: len(m.Hits), NoHistory: q.NoHistory}
	if trouble != nil && ctx.Err() == nil {
		j.log.Warn("search goes on without some vectors", zap.Error(trouble))
		r.notes = append(r.notes, trouble.Error())
	}
	return r, err
}

func newReading(m bb.Material) *reading {
	r := &reading{Material: m, entries: make(map[string]bb.Entry, len(m.Hits))}
	r.request = contextview.Request{Pinned: r.items(m.Pinned...), Inputs: r.items(m.Inputs...), History: r.items(m.History...)}
	r.request.Retrieved = make([]contextview.Item, len(m.Hits))
	for i, hit := range m.Hits {
		item := r.items(hit.Entry)[0]
		item.Score, item.Why = hit.Score, hit.Signal
		r.request.Retrieved[i] = item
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
	if e.System {
		e.Author = ""
	}
	var words []string
	if e.Kind != bb.KindPassage {
		words = append(words, e.Kind)
		if e.Key != "" && e.Source == "" {
			words = append(words, fmt.Sprintf("%q", e.Key))
		}
		if e.Author != "" {
			words = append(words, "by")
		}
	}
	words = append(words, e.Author)
	if e.Author != "" && e.Run == 0 {
		words = append(words, e.Time.Format(time.DateOnly))
	}
	e.EndLine = 0
	words = append(words, e.Place(), e.Title)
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

// shown returns the entries that stand in a view.
func (r *reading) shown(v contextview.View) []bb.Entry {
	entries := make([]bb.Entry, len(v.Included))
	for i, p := range v.Included {
		entries[i] = r.entries[p.ID]
	}
	return entries
}

// playbookAccount lists the playbooks, which a view knows only as instructions.
func (r *reading) playbookAccount(counter *llm.Counter) []bb.Placement {
	var account []bb.Placement
	for _, e := range r.Playbooks {
		account = append(account, bb.Placement{
			ID: e.ID, Key: e.Key, Layer: string(contextview.System), Score: 1, Tokens: counter.Count(e.Content()), Reason: "playbook",
		})
	}
	return account
}

// viewForProgram is the view of a role that no model works. A program is given
// its entry and inputs whole, so they are not in it.
func (j *job) viewForProgram(ctx context.Context) (*reading, contextview.View, error) {
	counter, err := llm.NewCounter(j.role.model.tokenizer)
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
