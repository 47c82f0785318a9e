package blackboard

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Filter narrows a list. Its zero value matches everything that is current.
type Filter struct {
	Board string  `json:"board,omitempty"`
	Run   EntryID `json:"run,omitzero"`
	Limit int     `json:"limit,omitempty"` // zero means all

	// These apply to lists of entries, runs, tasks and calls.
	Newest bool   `json:"newest,omitempty"` // newest first
	After  uint64 `json:"-"`                // the id that the list starts beyond, in its order

	Scope string `json:"scope,omitempty"` // of entries and runs: exactly this scope

	// These apply to entries alone.
	Kinds   []string `json:"kinds,omitempty"`
	Key     string   `json:"key,omitempty"`
	History bool     `json:"history,omitempty"` // replaced and retracted entries too, and without Run those of runs that a rerun has replaced
}

// Match reports whether the filter admits an entry.
func (f Filter) Match(e Entry) bool {
	return (f.Board == "" || f.Board == e.Board) && (f.Run == 0 || f.Run == e.Run) &&
		(len(f.Kinds) == 0 || slices.Contains(f.Kinds, e.Kind)) &&
		(f.Key == "" || f.Key == e.Key) && (f.Scope == "" || f.Scope == e.Scope) && (f.History || e.Current())
}

// Entries lists entries, oldest first.
func (c *Client) Entries(ctx context.Context, f Filter) iter.Seq2[Entry, error] {
	return list[Entry](ctx, c, wire.Entries, f)
}

// Runs lists runs, oldest first.
func (c *Client) Runs(ctx context.Context, f Filter) iter.Seq2[Run, error] {
	return list[Run](ctx, c, wire.Runs, f)
}

// Tasks lists tasks, oldest first.
func (c *Client) Tasks(ctx context.Context, f Filter) iter.Seq2[Task, error] {
	return list[Task](ctx, c, wire.Tasks, f)
}

// Calls lists model calls, oldest first.
func (c *Client) Calls(ctx context.Context, f Filter) iter.Seq2[Call, error] {
	return list[Call](ctx, c, wire.Calls, f)
}

// Boards lists every board by name.
func (c *Client) Boards(ctx context.Context) ([]Board, error) {
	return ask[[]Board](ctx, c, wire.Boards, nil)
}

// Agents lists the agents that the coordinator has heard from lately.
func (c *Client) Agents(ctx context.Context) ([]Agent, error) {
	return ask[[]Agent](ctx, c, wire.Agents, nil)
}

// Entry returns one entry, current or not.
func (c *Client) Entry(ctx context.Context, id EntryID) (Entry, error) {
	return ask[Entry](ctx, c, wire.Entry, id)
}

// Run returns one run.
func (c *Client) Run(ctx context.Context, id EntryID) (Run, error) {
	return ask[Run](ctx, c, wire.Run, id)
}

// Rules returns the rules with a digest, as a [Run] or a [Board] gives it.
func (c *Client) Rules(ctx context.Context, digest string) (Rules, error) {
	return ask[Rules](ctx, c, wire.Rules, digest)
}

// Task returns one task.
func (c *Client) Task(ctx context.Context, id TaskID) (Task, error) {
	return ask[Task](ctx, c, wire.Task, id)
}

// Receipt returns one call with its request and reply.
func (c *Client) Receipt(ctx context.Context, id CallID) (Receipt, error) {
	return ask[Receipt](ctx, c, wire.Receipt, id)
}

// A Source is an entry that another rests on, such as a passage of a document.
type Source struct {
	Cited   EntryID `json:"cited"` // the citation that led to it, which may be a finding that cites it in turn
	ID      EntryID `json:"id"`
	Board   string  `json:"board"`
	Kind    string  `json:"kind"`
	Source  string  `json:"source,omitempty"`
	Part    string  `json:"part,omitempty"`
	Line    int     `json:"line,omitempty"`
	EndLine int     `json:"end_line,omitempty"`
	Unit    string  `json:"unit,omitempty"`
	Title   string  `json:"title,omitempty"`
	Text    string  `json:"text,omitempty"` // the first 100 characters
}

// Place is as [Entry.Place].
func (s Source) Place() string {
	return Entry{Source: s.Source, Part: s.Part, Line: s.Line, EndLine: s.EndLine, Unit: s.Unit}.Place()
}

// Sources follows each citation of an entry, such as a run's result, until it reaches
// entries that name a source or cite nothing.
func (c *Client) Sources(ctx context.Context, id EntryID) ([]Source, error) {
	return ask[[]Source](ctx, c, wire.Sources, id)
}

// A Query asks for the entries that hold the words of a text.
type Query struct {
	Board string   `json:"board,omitempty"`
	Text  string   `json:"text"`
	Kinds []string `json:"kinds,omitempty"` // default: all but system entries
	As    *Reader  `json:"as,omitempty"`    // nil searches every scope, whoever the entries are visible to
	Limit int      `json:"limit,omitempty"` // zero means all

	// Related also finds what a view would: entries that hold none of the words, but
	// are next to a match, cite one or share a name with one.
	Related bool `json:"related,omitempty"`
}

// A Hit is an entry that search found.
type Hit struct {
	Entry
	Score  float64 `json:"score"`  // above 0, at most 1
	Signal string  `json:"signal"` // what brought it in
}

// Search returns current entries, best first. It sees every acknowledged write.
func (c *Client) Search(ctx context.Context, q Query) ([]Hit, error) {
	hits := []Hit{}
	for hit, err := range c.Hits(ctx, q) {
		if err != nil {
			return nil, err
		}
		hits = append(hits, hit)
	}
	return hits, nil
}

// Hits is [Client.Search] a page at a time, for more than should be in memory at
// once. The ranking is that of the first page's moment.
func (c *Client) Hits(ctx context.Context, q Query) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		for at, more := (wire.Cursor{ID: rand.Text()}), true; more; {
			page, err := ask[wire.Page[Hit]](ctx, c, wire.Search, wire.With(q, at))
			if err != nil {
				yield(Hit{}, err)
				return
			}
			for _, hit := range page.Items {
				if !yield(hit, nil) {
					return
				}
			}
			at.Offset, more = page.Last, page.More
		}
	}
}

// list fetches a page at a time, so a long list is never in memory whole.
func list[T any](ctx context.Context, c *Client, op wire.Op, f Filter) iter.Seq2[T, error] {
	return listAfter[T](ctx, c, op, f, f.After)
}

func listAfter[T any](ctx context.Context, c *Client, op wire.Op, f Filter, after uint64) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for rest, after := f, after; ; {
			page, err := ask[wire.Page[T]](ctx, c, op, wire.With(rest, after))
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if f.Limit > 0 {
				rest.Limit -= len(page.Items)
			}
			if !page.More || f.Limit > 0 && rest.Limit <= 0 {
				return
			}
			after = page.Last
		}
	}
}
