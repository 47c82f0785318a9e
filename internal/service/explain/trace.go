package explain

import (
	"context"
	"errors"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Lineage is what led to something, and what came of it.
type Lineage struct {
	ID  string  `json:"id"`
	Run *bb.Run `json:"run,omitempty"`
	// Tree leads from the run's first entry down to ID, and holds all beneath that.
	Tree *Node `json:"tree"`
	// Sources follow citations back to file and line: from a run's result, a task's
	// or a call's outputs, or an entry.
	Sources []*Node `json:"sources,omitempty"`
	// Stale has the entries that those outputs rest on, and that have changed since.
	Stale []bb.Stale `json:"stale,omitempty"`
	// CitedBy follows citations the other way, from an entry to what rests on it.
	CitedBy []*Node `json:"cited_by,omitempty"`
}

// A Node is an entry, a task or a call. An entry has the tasks that it woke
// beneath it, and a task has its calls and what it wrote.
type Node struct {
	ID     string `json:"id"`
	Type   string `json:"type"`            // entry, task or call
	Kind   string `json:"kind,omitempty"`  // of an entry, or a call's purpose
	Role   string `json:"role,omitempty"`  // or an entry's author
	State  string `json:"state,omitempty"` // of an entry: replaced or retracted, if it is
	Text   string `json:"text,omitempty"`  // the start of an entry, or the reason for a state
	Result bool   `json:"result,omitempty"`
	Again  bool   `json:"again,omitempty"` // its citations are listed where it first appears

	Source  string `json:"source,omitempty"`
	Part    string `json:"part,omitempty"`
	Line    int    `json:"line,omitempty"`
	EndLine int    `json:"end_line,omitempty"`
	Unit    string `json:"unit,omitempty"`

	Usage    bb.Usage  `json:"usage,omitzero"` // of a call, or of a task's calls
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`

	Children []*Node `json:"children,omitempty"`
}

// Trace follows a run or an entry (e7), a task (t9) or a call (c5) in both directions.
func Trace(ctx context.Context, board *bb.Client, id string) (Lineage, error) {
	s, err := locate(ctx, board, id)
	if err != nil {
		return Lineage{}, err
	}
	l := Lineage{ID: s.id}
	if s.run == 0 {
		l.Tree, err = ancestorTree(ctx, board, s.entry)
	} else {
		err = l.buildTree(ctx, board, s.run)
	}
	if err != nil {
		return Lineage{}, err
	}
	from := s.outputs
	if s.entry.ID != 0 && s.entry.ID == s.run && l.Run.Result != 0 {
		from = []bb.EntryID{l.Run.Result}
	}
	for _, id := range from {
		stale, err := board.StaleSources(ctx, id)
		if err != nil {
			return Lineage{}, err
		}
		l.Stale = append(l.Stale, stale...)
	}
	if l.Sources, err = sources(ctx, board, from); err == nil && s.entry.ID != 0 {
		l.CitedBy, err = citers(ctx, board, s.entry)
	}
	return l, err
}

// A subject is what a trace is about.
type subject struct {
	id      string
	run     bb.EntryID
	entry   bb.Entry     // zero for a task or a call
	outputs []bb.EntryID // the entries whose sources to follow
}

func locate(ctx context.Context, board *bb.Client, id string) (subject, error) {
	var (
		entry bb.EntryID
		task  bb.TaskID
		call  bb.CallID
	)
	switch text := []byte(id); {
	case entry.UnmarshalText(text) == nil:
		e, err := board.Entry(ctx, entry)
		return subject{entry.String(), e.Run, e, []bb.EntryID{entry}}, err
	case task.UnmarshalText(text) == nil:
		id = task.String()
	case call.UnmarshalText(text) == nil:
		r, err := board.Receipt(ctx, call)
		if err != nil {
			return subject{}, err
		}
		if r.Task == 0 {
			return subject{}, bb.ErrNotFound.With("the task of %s has been erased; trace its run, %s", call, r.Run)
		}
		id, task = call.String(), r.Task
	default:
		return subject{}, bb.ErrInvalid.With("%.40q is not the id of a run or an entry (e17), a task (t9) or a call (c5)", id)
	}
	t, err := board.Task(ctx, task)
	return subject{id: id, run: t.Run, outputs: t.Outputs}, err
}

// buildTree builds the tree of a run, and prunes it to the subject.
func (l *Lineage) buildTree(ctx context.Context, board *bb.Client, id bb.EntryID) error {
	run, err := board.Run(ctx, id)
	if err != nil {
		return err
	}
	// Read tasks last, so that every task a call or an entry names is there, even mid-run.
	f := bb.Filter{Run: id, History: true}
	calls, err := protocol.Collect(board.Calls(ctx, f))
	if err != nil {
		return err
	}
	entries, err := protocol.Collect(board.Entries(ctx, f))
	if err != nil {
		return err
	}
	tasks, err := protocol.Collect(board.Tasks(ctx, f))
	if err != nil {
		return err
	}

	nodes, parentOf := map[string]*Node{}, map[string]string{}
	var order []*Node
	add := func(n *Node, parent string) { nodes[n.ID], parentOf[n.ID], order = n, parent, append(order, n) }
	for _, t := range tasks {
		add(&Node{ID: t.ID.String(), Type: "task", Role: t.Role, State: string(t.State), Text: t.Reason, Started: t.Started, Finished: t.Finished}, t.Entry.String())
	}
	for _, c := range calls {
		if nodes[c.Task.String()] == nil { // its task has been erased
			continue
		}
		add(&Node{ID: c.ID.String(), Type: "call", Kind: c.Purpose, Role: c.Role, State: string(c.State), Text: c.Reason, Usage: c.Usage, Started: c.Started, Finished: c.Finished}, c.Task.String())
		protocol.AddUsage(&nodes[c.Task.String()].Usage, c.Usage)
	}
	for _, e := range entries {
		n, parent := entryNode(e), e.Parent.String()
		if n.Result = e.ID == run.Result; e.Task != 0 {
			parent = e.Task.String()
		}
		add(n, parent)
	}
	for _, n := range order {
		if parent := nodes[parentOf[n.ID]]; parent != nil {
			parent.Children = append(parent.Children, n)
		}
	}

	focus := l.ID
	if n := nodes[focus]; n != nil && n.Type == "call" { // a call's outputs hang under its task
		focus = parentOf[focus]
	}
	for ; nodes[parentOf[focus]] != nil; focus = parentOf[focus] {
		parent := nodes[parentOf[focus]]
		parent.Children = slices.DeleteFunc(parent.Children, func(n *Node) bool { return n.ID != focus && n.Type != "call" })
	}
	l.Run, l.Tree = &run, nodes[id.String()]
	return nil
}

// ancestorTree is the tree of an entry that is in no run: only its ancestors.
func ancestorTree(ctx context.Context, board *bb.Client, e bb.Entry) (*Node, error) {
	path, err := ancestors(ctx, board, e)
	tree := entryNode(e)
	for _, ancestor := range slices.Backward(path) {
		parent := entryNode(ancestor)
		parent.Children, tree = []*Node{tree}, parent
	}
	return tree, err
}

func entryNode(e bb.Entry) *Node {
	n := &Node{
		ID: e.ID.String(), Type: "entry", Kind: e.Kind, Role: e.Author, Text: excerpt(e.Content()),
		Source: e.Source, Part: e.Part, Line: e.Line, EndLine: e.EndLine, Unit: e.Unit,
	}
	if e.Retracted {
		n.State = bb.EntryRetracted
	} else if e.ReplacedBy != 0 {
		n.State = bb.EntryReplaced
	}
	return n
}

// sources returns a tree of citations for each of the entries that cites anything.
func sources(ctx context.Context, board *bb.Client, ids []bb.EntryID) ([]*Node, error) {
	trees, err := citationTrees(ids, map[bb.EntryID]*Node{}, func(id bb.EntryID) (bb.Entry, []bb.EntryID, error) {
		e, err := board.Entry(ctx, id)
		if errors.Is(err, bb.ErrNotFound) { // such as one that is not open to the caller's token
			return bb.Entry{ID: id}, nil, nil
		}
		if len(e.Cites) == 0 {
			return e, e.Covers, err // a summary's sources are the entries it covers
		}
		return e, e.Cites, err
	})
	return slices.DeleteFunc(trees, func(n *Node) bool { return len(n.Children) == 0 }), err
}

// citers returns the entries that cite e, each with those that cite it in turn.
// Only a later entry can cite it, but that may be on any board.
func citers(ctx context.Context, board *bb.Client, e bb.Entry) ([]*Node, error) {
	entries, citedBy := map[bb.EntryID]bb.Entry{}, map[bb.EntryID][]bb.EntryID{}
	for later, err := range board.Entries(ctx, bb.Filter{After: uint64(e.ID), History: true}) {
		if err != nil {
			return nil, err
		}
		for _, id := range later.Cites {
			if _, restsOnIt := entries[id]; restsOnIt || id == e.ID {
				entries[later.ID], citedBy[id] = later, append(citedBy[id], later.ID)
			}
		}
	}
	return citationTrees(citedBy[e.ID], map[bb.EntryID]*Node{}, func(id bb.EntryID) (bb.Entry, []bb.EntryID, error) {
		return entries[id], citedBy[id], nil
	})
}

// citationTrees builds a tree from each entry, with next giving its children. An entry is
// expanded only the first time it is seen, or the trees could grow exponentially.
func citationTrees(ids []bb.EntryID, seen map[bb.EntryID]*Node, next func(bb.EntryID) (bb.Entry, []bb.EntryID, error)) ([]*Node, error) {
	var trees []*Node
	for _, id := range ids {
		if first := seen[id]; first != nil {
			again := *first
			again.Again, again.Children = len(first.Children) > 0, nil
			trees = append(trees, &again)
			continue
		}
		e, further, err := next(id)
		if err != nil {
			return nil, err
		}
		n := entryNode(e)
		seen[id], trees = n, append(trees, n)
		if n.Children, err = citationTrees(further, seen, next); err != nil {
			return nil, err
		}
	}
	return trees, nil
}
