package web

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/service/explain"
	"github.com/chilpan/chilpan/internal/service/origin"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// labelLength is how many characters of an entry label it in a list or a graph.
const labelLength = 160

func (r *request) status() (any, error) {
	seq, err := r.board.Seq(r.ctx)
	if err != nil {
		return nil, err
	}
	removals, err := r.board.Removals(r.ctx)
	status := map[string]any{"seq": seq, "removals": removals, "teams": configs.Teams()}
	if r.bearer.Name != "" {
		status["token"] = r.bearer.Token
	}
	return status, err
}

func (r *request) task() (any, error)    { return withID(r.ctx, r, r.board.Task) }
func (r *request) receipt() (any, error) { return withID(r.ctx, r, r.board.Receipt) }
func (r *request) agents() (any, error)  { return singlePage(r.board.Agents(r.ctx)) }
func (r *request) queues() (any, error)  { return singlePage(r.board.Queues(r.ctx)) }
func (r *request) boards() (any, error)  { return singlePage(r.board.Boards(r.ctx)) }

func (r *request) run() (any, error) {
	return withID(r.ctx, r, func(ctx context.Context, id bb.EntryID) (any, error) {
		run, err := r.board.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		report, err := runs.Resolve(ctx, r.board.Client, run)
		if errors.Is(err, bb.ErrNotFound) { // its result is not open to the token
			report.Sources, err = []bb.Source{}, nil
		}
		return struct {
			bb.Run
			Sources []bb.Source          `json:"sources"`
			Stale   []bb.Stale           `json:"stale,omitempty"`
			Outputs *protocol.Comparison `json:"outputs,omitempty"`
		}{run, report.Sources, report.Stale, report.Outputs}, err
	})
}

func (r *request) compare() (any, error) {
	with := readID[bb.EntryID](r, r.query.Get("with"))
	return withID(r.ctx, r, func(ctx context.Context, id bb.EntryID) (protocol.Comparison, error) {
		return r.board.Compare(ctx, id, with)
	})
}

func (r *request) entry() (any, error) {
	return withID(r.ctx, r, func(ctx context.Context, id bb.EntryID) (runs.MarkedEntry, error) {
		return runs.EntryOf(ctx, r.board.Client, id)
	})
}

// stale pages by the ids of a row, so that a client may rerun what it has read and still miss nothing.
func (r *request) stale() (any, error) {
	f, limit, after := r.filter(), r.limitParam(), r.cursorParam(3)
	if r.err != nil {
		return nil, r.err
	}
	f.After = max(after[0], 1) - 1 // the cursor's own run may have more rows
	p := newPager[bb.Stale](limit)
	for row, err := range r.board.Stale(r.ctx, f) {
		if err != nil {
			return nil, err
		}
		at := cursor{uint64(row.Run), uint64(row.Result), uint64(row.Passage)}
		if slices.Compare(at, after) > 0 && !p.add(row, at, len(row.Old)+len(row.New)) {
			break
		}
	}
	return p.page, nil
}

// maxFileChanges is how many of one run's changes are listed.
const maxFileChanges = 100

// changedFiles reads this machine's files, whose new text has no walls yet. So it is not for a token with bounds.
func (r *request) changedFiles() (any, error) {
	if r.bearer.Board != "" || r.bearer.Scope != "" {
		return nil, bb.ErrForbidden.With("only a token with no board or scope may compare runs with this machine's files")
	}
	var origins origin.Record
	if dir := r.server.options.Dir; dir != "" {
		var err error
		if origins, err = origin.Load(dir); err != nil {
			return nil, err
		}
	}
	list := func(ctx context.Context, f bb.Filter) iter.Seq2[origin.Changes, error] {
		return origins.Changes(ctx, r.board.Client, f)
	}
	return paged(r, list, func(c origin.Changes) (_ origin.Changes, id uint64, size int) {
		c.Stale, c.UnreadDocs = c.Stale[:min(len(c.Stale), maxFileChanges)], c.UnreadDocs[:min(len(c.UnreadDocs), maxFileChanges)]
		for _, row := range c.Stale {
			size += len(row.Old) + len(row.New)
		}
		return c, uint64(c.Run), size
	})
}

func (r *request) oneBoard() (any, error) { return r.findBoard(r.http.PathValue("board")) }

func (r *request) findBoard(name string) (bb.Board, error) {
	boards, err := r.board.Boards(r.ctx)
	if err != nil {
		return bb.Board{}, err
	}
	for _, board := range boards {
		if board.Name == name {
			return board, nil
		}
	}
	return bb.Board{}, bb.ErrNotFound.With("there is no board %.80q", name)
}

func (r *request) entries() (any, error) { return r.excerpts(r.board.Entries) }

// excerpts reads the requested page of a list of entries.
func (r *request) excerpts(list func(context.Context, bb.Filter) iter.Seq2[bb.Entry, error]) (any, error) {
	characters := r.clipParam()
	return paged(r, list, func(e bb.Entry) (excerpt, uint64, int) {
		x := clip(e, characters)
		return x, uint64(e.ID), x.size()
	})
}

func (r *request) tasks() (any, error) {
	return paged(r, r.board.Tasks, func(t bb.Task) (bb.Task, uint64, int) { return t, uint64(t.ID), 0 })
}

func (r *request) calls() (any, error) {
	return paged(r, r.board.Calls, func(c bb.Call) (bb.Call, uint64, int) { return c, uint64(c.ID), 0 })
}

func (r *request) runs() (any, error) {
	type listed struct {
		bb.Run
		Goal string `json:"goal"`
	}
	p, err := paged(r, r.board.Runs, func(run bb.Run) (listed, uint64, int) { return listed{Run: run}, uint64(run.ID), 0 })
	if err != nil {
		return nil, err
	}
	for i, run := range p.Items {
		first, err := r.board.Entry(r.ctx, run.ID)
		if err != nil && !errors.Is(err, bb.ErrNotFound) { // else it is not open to the token
			return nil, err
		}
		p.Items[i].Goal = firstCharacters(cmp.Or(first.Text, plainjson.Readable(first.Data)), labelLength)
	}
	return p, nil
}

func (r *request) sql() (any, error) {
	var q bb.SQL
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	return r.board.Query(r.ctx, q)
}

// search ranks afresh for each page, and its cursor is a number of hits.
func (r *request) search() (any, error) {
	q := bb.Query{
		Board: cmp.Or(r.query.Get("board"), r.bearer.Board), Text: r.query.Get("q"), Kinds: r.query["kind"],
		Related: !r.boolParam("literal", true),
	}
	if reader := (bb.Reader{Scope: r.query.Get("scope"), Role: r.query.Get("role")}); r.query.Has("scope") || r.query.Has("role") {
		q.As = &reader
	}
	if q.Board == "" || q.Text == "" {
		r.invalid("a search needs the parameters board and q")
	}
	characters, p, passed := r.clipParam(), newPager[hit](r.limitParam()), min(r.cursorParam(1)[0], math.MaxInt32)
	if r.err != nil {
		return nil, r.err
	}
	q.Limit = int(passed) + p.limit + 1 // the extra hit shows that there is a next page
	var rank uint64
	for found, err := range r.board.Hits(r.ctx, q) {
		if err != nil {
			return nil, err
		}
		if rank++; rank <= passed {
			continue
		}
		item := hit{clip(found.Entry, characters), found.Score, found.Signal, matchIn(found.Entry, q.Text)}
		if !p.add(item, cursor{rank}, item.size()) {
			break
		}
	}
	return p.page, nil
}

// A hit is an entry that a search found, with the place where it matches.
type hit struct {
	excerpt
	Score  float64  `json:"score"`
	Signal string   `json:"signal"`
	Match  []string `json:"match"`
}

// matchIn returns a snippet of an entry's text, or of its data if only that has the query's words.
func matchIn(e bb.Entry, query string) []string {
	inText := search.Snippet(e.Text, query)
	if len(inText) > 1 {
		return inText
	}
	if inData := search.Snippet(plainjson.Readable(e.Data), query); len(inData) > 1 || e.Text == "" {
		return inData
	}
	return inText
}

// A graph is a whole run. It is read in several requests, so it holds every change
// up to Seq and possibly some later ones.
type graph struct {
	Seq     uint64    `json:"seq"`
	Run     bb.Run    `json:"run"`
	Tasks   []bb.Task `json:"tasks"`
	Calls   []bb.Call `json:"calls"`
	Entries []excerpt `json:"entries"`
}

func (r *request) graph() (any, error) {
	characters := r.intParam("clip", labelLength, 1, 1000)
	return withID(r.ctx, r, func(ctx context.Context, id bb.EntryID) (g graph, err error) {
		if g.Seq, err = r.board.Seq(ctx); err != nil {
			return g, err
		}
		if g.Run, err = r.board.Run(ctx, id); err != nil {
			return g, err
		}
		// Reading in this order ensures that each call's task, and each task's entries, are included.
		f := bb.Filter{Run: id, History: true}
		if g.Calls, err = collect(r.board.Calls(ctx, f), identity); err != nil {
			return g, err
		}
		if g.Tasks, err = collect(r.board.Tasks(ctx, f), identity); err != nil {
			return g, err
		}
		g.Entries, err = collect(r.board.Entries(ctx, f), func(e bb.Entry) excerpt { return clip(e, characters) })
		return g, err
	})
}

// rules returns the rules that a run or a board refers to by digest.
func (r *request) rules() (any, error) { return r.board.Rules(r.ctx, r.http.PathValue("digest")) }

func collect[R, T any](records iter.Seq2[R, error], convert func(R) T) ([]T, error) {
	items := []T{}
	for record, err := range records {
		if err != nil {
			return nil, err
		}
		items = append(items, convert(record))
	}
	return items, nil
}

func identity[T any](v T) T { return v }

func (r *request) trace() (any, error) {
	return explain.Trace(r.ctx, r.board.Client, r.http.PathValue("id"))
}

func (r *request) why() (any, error) {
	role := r.query.Get("role")
	if role == "" {
		r.invalid("name the role with the parameter role")
	}
	return withID(r.ctx, r, func(ctx context.Context, entry bb.EntryID) (explain.Waking, error) {
		return explain.Why(ctx, r.board.Client, role, entry)
	})
}

func (r *request) whyNotSeen() (any, error) {
	entry := readID[bb.EntryID](r, r.http.PathValue("entry"))
	return withID(r.ctx, r, func(ctx context.Context, call bb.CallID) (explain.Sighting, error) {
		return explain.WhyNotSeen(ctx, r.board.Client, call, entry)
	})
}

// timers pages by a timer's id, which is no number.
func (r *request) timers() (any, error) {
	scope, limit := r.scopeParam(), r.limitParam()
	if r.err != nil {
		return nil, r.err
	}
	p := page[bb.ArmedTimer]{Items: []bb.ArmedTimer{}}
	for t, err := range r.board.Timers(r.ctx, bb.TimerFilter{Board: r.query.Get("board"), Scope: scope, After: r.query.Get("cursor"), Limit: limit + 1}) {
		if err != nil {
			return nil, err
		}
		if len(p.Items) == limit {
			p.Next = p.Items[limit-1].ID
			break
		}
		p.Items = append(p.Items, t)
	}
	return p, nil
}

func (r *request) spending() (any, error) {
	f := bb.SpendingFilter{Board: r.query.Get("board"), Scope: r.scopeParam(), Limit: r.limitParam()}
	if r.err != nil {
		return nil, r.err
	}
	return singlePage(r.board.Spending(r.ctx, f))
}
