package protocol

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Query says what to read for a view. Unlike a [bb.Query], it always finds related
// entries too, such as the passage after a match.
type Query struct {
	Board     string     `json:"board,omitempty"`
	As        *bb.Reader `json:"as,omitempty"`
	Text      string     `json:"text"`
	Guide     string     `json:"guide,omitempty"` // the role's task, whose words count for less than those of Text
	Kinds     []string   `json:"kinds,omitempty"` // default: all but system entries
	Limit     int        `json:"limit,omitempty"` // zero means all hits, and below zero means no search
	NoHistory bool       `json:"no_history,omitempty"`

	// These are for a task's view.
	Whole       bool `json:"whole,omitempty"`        // read the passages of an item's document, and not just their count
	BeneathItem bool `json:"beneath_item,omitempty"` // find the document of an item among the ancestors too
	NoGathered  bool `json:"no_gathered,omitempty"`  // leave what a gather collected out of Inputs; it is still in no hit
	Siblings    int  `json:"siblings,omitempty"`     // the most to list
	ResultBytes int  `json:"result_bytes,omitempty"` // the most of each tool result in history; zero means all

	// Vector is Model's embedding of Text. It is compared with those of the entries.
	Model  string    `json:"model,omitempty"`
	Vector []float32 `json:"vector,omitempty"`
}

// InputsOnly reads a task's inputs, pinned entries and journal, with no search or history.
var InputsOnly = Query{}.WithoutSearch()

// WithoutSearch returns q with neither search nor history.
func (q Query) WithoutSearch() Query {
	q.Limit, q.NoHistory = -1, true
	return q
}

// Material is all that a task's view is derived from, read at one moment.
// A hit may be in History too, and a passage of Document may be a hit or pinned.
type Material struct {
	Seq       uint64       `json:"seq"`
	Run       bb.EntryID   `json:"run,omitzero"`
	Started   time.Time    `json:"started,omitzero"`   // when the run did, which is now as far as its tasks know
	Searched  string       `json:"searched,omitempty"` // the words that were searched for, if the coordinator chose them
	Document  ItemDocument `json:"document,omitzero"`
	Siblings  Siblings     `json:"siblings,omitzero"`
	Playbooks []bb.Entry   `json:"playbooks,omitempty"`
	Pinned    []bb.Entry   `json:"pinned,omitempty"`
	Inputs    []bb.Entry   `json:"inputs,omitempty"`  // the run's first entry, the nearest ancestor of each kind, what a gather collected, and guidance
	History   []bb.Entry   `json:"history,omitempty"` // oldest first: earlier runs and posts, the other ancestors, or episodes in their place; then pending calls
	Hits      []bb.Hit     `json:"hits,omitempty"`    // best first, with what the inputs and the last answer cite
	Journal   []bb.Entry   `json:"journal,omitempty"` // the task's own notes, from every attempt
	// PartlyRead is how many of the task's entry and inputs have the tag of that name.
	PartlyRead int `json:"partly_read,omitempty"`
	// Retried is set once a person has retried the task. Notes with lower ids are from before the last time.
	Retried bb.EntryID `json:"retried,omitzero"`

	// Unembedded are some of the entries that the query searched and that its
	// model has not been asked about.
	Unembedded []bb.Entry `json:"unembedded,omitempty"`
}

// Given returns what a program gets whole: the inputs, the document and the siblings.
func (m Material) Given() []bb.Entry {
	given := slices.Concat(m.Inputs, m.Document.Passages)
	for i, e := range m.Siblings.Entries {
		if i != m.Siblings.Own {
			e.Tags = []string{TagSibling}
			given = append(given, e)
		}
	}
	return given
}

// An ItemDocument is the document of an item that is too long to have it as its text.
type ItemDocument struct {
	Source   string     `json:"source"`
	Count    int        `json:"count"`              // of its passages
	Passages []bb.Entry `json:"passages,omitempty"` // in order; none unless the query asked
}

// Siblings are entries of one parent and kind, in order. Each has only the start of
// its text, and an item only its name.
type Siblings struct {
	Entries []bb.Entry `json:"entries"`
	Own     int        `json:"own"`            // the index of the task's entry, or of its ancestor
	More    bool       `json:"more,omitempty"` // some were left out
}

// TagGap marks the notice that tells a gather which children of its entry led to nothing.
const TagGap = "gap"

// TagPartlyRead marks an output that rests on only some of a document, or of its inputs.
const TagPartlyRead = "partly_read"

// TagSibling marks the siblings among what a program is given.
const TagSibling = "sibling"

// TagPending marks, in history, a tool call that has yet to be settled. No episode may cover it.
const TagPending = "pending"

// Material reads what the leased task may see. The lease decides the boards and
// the reader of q. With no text, q searches by the entry that woke the task.
func (c Client) Material(ctx context.Context, f Fence, q Query) (Material, error) {
	return wire.Ask[Material](ctx, c.link(), wire.Material, wire.With(f, q))
}

// Retrieve is [Client.Material] for a view that belongs to no task: the pinned
// entries and the hits. With no reader it sees only what is open to everyone.
func (c Client) Retrieve(ctx context.Context, q Query) (Material, error) {
	return wire.Ask[Material](ctx, c.link(), wire.Retrieve, q)
}

// A TaskSpec describes a task that need not exist, for a preview or a replay.
type TaskSpec struct {
	Rules bb.Rules   `json:"rules"` // the boards that the entry's run reads are read too
	Role  string     `json:"role"`
	Entry bb.EntryID `json:"entry"`
	Task  bb.TaskID  `json:"task,omitzero"` // whose journal to read, if any
	Seq   uint64     `json:"seq,omitempty"` // read the board as it was after this change; zero means now
}

// MaterialAt is [Client.Material] with no lease. It writes nothing.
func (c Client) MaterialAt(ctx context.Context, s TaskSpec, q Query) (Material, error) {
	return wire.Ask[Material](ctx, c.link(), wire.MaterialAt, wire.With(s, q))
}

// An Embedding is an entry's vector. An empty one says that it cannot have any.
type Embedding struct {
	Entry  bb.EntryID `json:"entry"`
	Vector []float32  `json:"vector"`
}

// Embed stores the vectors that a model gave to entries. A [Query] that names the
// model is then ranked by them too.
func (c Client) Embed(ctx context.Context, model string, embeddings []Embedding) error {
	return c.do(ctx, wire.Embed, wire.With(model, embeddings))
}

// Note writes a system entry while a task is still leased, and returns it.
//
// An episode stands for the history that it Covers, for every later task. All of
// that must be current, behind one wall, and in no other episode, or the error is
// [bb.ErrConflict]. Any other note goes beneath the task's entry, and comes back in
// the Journal of the task's later attempts.
func (c Client) Note(ctx context.Context, f Fence, e bb.Entry) (bb.Entry, error) {
	return wire.Ask[bb.Entry](ctx, c.link(), wire.Note, wire.With(f, e))
}

// Fetch returns a current entry that is within the leased task's walls. Any other
// is [bb.ErrNotFound].
func (c Client) Fetch(ctx context.Context, f Fence, id bb.EntryID) (bb.Entry, error) {
	return wire.Ask[bb.Entry](ctx, c.link(), wire.Fetch, wire.With(f, id))
}

// Claim gives the lease the sole right to a named piece of shared work, until it
// claims another name, or the empty one, or ends. While another lease has the
// name, the error is [bb.ErrBusy]. Claims only save effort: a new coordinator knows none.
func (c Client) Claim(ctx context.Context, f Fence, name string) error {
	return c.do(ctx, wire.Claim, wire.With(f, name))
}

// SearchDoc is an entry as search reads it.
func SearchDoc(e bb.Entry) search.Doc {
	doc := search.Doc{
		ID: uint64(e.ID), Text: strings.Join(append([]string{e.Content()}, e.Tags...), " "),
		Title: e.Title, Author: e.Author, Source: e.Source, Line: cmp.Or(e.Order, e.Line), Time: e.Time,
	}
	for _, id := range e.Cites {
		doc.Links = append(doc.Links, uint64(id))
	}
	return doc
}
