package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A taskContext is a task with what decides its material: its entry, its run's rules and its reader.
type taskContext struct {
	task   bb.Task
	entry  bb.Entry
	rules  bb.Rules
	reader bb.Reader
	run    bb.Run // for a preview of an entry outside any run, only when it started
}

func contextOf(tx *store.Tx, task bb.Task) taskContext {
	entry, _ := tx.Entry(task.Entry)
	run, _ := tx.Run(task.Run)
	return taskContext{task, entry, tx.Rules(run.Rules), bb.Reader{Scope: entry.Scope, Role: task.Role, Run: task.Run}, run}
}

// leasedContext fails if the fence's lease has been lost.
func leasedContext(tx *store.Tx, f protocol.Fence) (taskContext, error) {
	task, err := schedule.Step{Tx: tx}.Held(f)
	if err != nil {
		return taskContext{}, err
	}
	return contextOf(tx, task), nil
}

// specifiedContext builds the context from a spec, for a task that need not exist.
func specifiedContext(tx *store.Tx, spec protocol.TaskSpec) (taskContext, error) {
	entry, found := tx.Entry(spec.Entry)
	if !found {
		return taskContext{}, noEntry(spec.Entry)
	}
	task := bb.Task{ID: spec.Task, Board: entry.Board, Run: entry.ID, Role: spec.Role}
	run, found := tx.Run(entry.Run)
	if found {
		task.Run, spec.Rules.Reads = run.ID, slices.Concat(spec.Rules.Reads, tx.Rules(run.Rules).Reads)
	} else {
		run.Started = entry.Time
	}
	spec.Rules.Reads = slices.DeleteFunc(distinct(spec.Rules.Reads), func(b string) bool { return b == entry.Board })
	return taskContext{task, entry, spec.Rules, bb.Reader{Scope: entry.Scope, Role: spec.Role, Run: task.Run}, run}, nil
}

func (t taskContext) boards() []string { return append([]string{t.task.Board}, t.rules.Reads...) }

// indexes returns the boards whose indexes a query needs, and the model of those.
func (t taskContext) indexes(q protocol.Query) (boards []string, model string) {
	switch {
	case q.Limit >= 0:
		return t.boards(), q.Model
	case q.NoHistory:
		return nil, ""
	}
	return []string{t.task.Board}, index.PostsOnly
}

func (r request) material(in wire.Pair[protocol.Fence, protocol.Query]) (protocol.Material, error) {
	t, err := reading(leasedContext)(r, in.For)
	if err != nil {
		return protocol.Material{}, err
	}
	searched, model := t.indexes(in.With)
	m, err := readIndexed(r, searched, model, func(tx *store.Tx, set index.Set) (protocol.Material, error) {
		m, err := t.material(tx, set, in.With)
		restored := tx.Restored()
		// A yes that came from a backup may have been acted on since, so it must be asked for again.
		m.Journal = slices.DeleteFunc(m.Journal, func(e bb.Entry) bool {
			d, _ := protocol.DecisionIn(e)
			return d.Approved && e.ID <= restored
		})
		return m, err
	})
	shown := slices.Concat(m.Playbooks, m.Pinned, m.Inputs, m.Siblings.Entries, m.History, m.Journal)
	for _, hit := range m.Hits {
		if len(hit.VisibleTo) > 0 { // no hit is from another scope
			shown = append(shown, hit.Entry)
		}
	}
	return m, cmp.Or(err, r.recordShown(t, shown...))
}

func (r request) materialAt(in wire.Pair[protocol.TaskSpec, protocol.Query]) (protocol.Material, error) {
	seq := in.For.Seq
	t, err := reading(specifiedContext)(r, in.For)
	if err != nil {
		return protocol.Material{}, err
	}
	return readIndexed(r, t.boards(), in.With.Model, func(tx *store.Tx, set index.Set) (protocol.Material, error) {
		if seq == 0 || seq >= tx.Seq() {
			return t.material(tx, set, in.With)
		}
		m, err := t.material(tx, set.Rebuilt(tx, tx.Rewind(seq, t.boards())), in.With)
		m.Seq = seq
		return m, err
	})
}

func (r request) fetch(in wire.Pair[protocol.Fence, bb.EntryID]) (bb.Entry, error) {
	var t taskContext
	e, err := read(r, func(tx *store.Tx) (e bb.Entry, err error) {
		if t, err = leasedContext(tx, in.For); err != nil {
			return e, err
		}
		if e, _ = tx.Entry(in.With); !e.Current() || !t.sees(tx)(e) {
			return bb.Entry{}, noEntry(in.With)
		}
		return e, nil
	})
	return e, cmp.Or(err, r.recordShown(t, e))
}

func (t taskContext) material(tx *store.Tx, set index.Set, q protocol.Query) (m protocol.Material, err error) {
	defer func() { backdate(tx, m) }()
	inputs, ancestors := t.lineage(tx)
	m = protocol.Material{Seq: tx.Seq(), Run: t.task.Run, Started: t.run.Today(), Inputs: slices.Clone(inputs)}
	gathered := t.gathered(tx)
	have := slices.Concat([]bb.Entry{t.entry}, inputs, gathered)
	for _, e := range have {
		if slices.Contains(e.Tags, protocol.TagPartlyRead) {
			m.PartlyRead++
		}
	}
	if !q.NoGathered {
		m.Inputs = append(m.Inputs, gathered...)
	}
	m.Journal, m.Retried = t.journal(tx)
	for _, note := range m.Journal {
		if note.Kind == bb.KindGuidance {
			m.Inputs, have = append(m.Inputs, note), append(have, note)
		}
	}
	if m.Document, err = t.document(tx, q, inputs); err != nil {
		return protocol.Material{}, err
	}
	m.Siblings = t.siblings(tx, q.Siblings)
	m.Pinned, m.Playbooks = pinnedFor(tx, t.boards(), t.reader, t.run)
	m.Pinned, m.Playbooks = without(m.Pinned, have), without(m.Playbooks, have)
	have = slices.Concat(have, m.Pinned, m.Playbooks)
	var lastResult bb.EntryID
	if !q.NoHistory {
		m.History, lastResult = t.history(tx, set, q, ancestors)
		m.History = without(m.History, have)
	}
	if q.As = &t.reader; q.Limit < 0 {
		return m, nil
	}
	if q.Text != "" && q.Text != t.entry.Content() { // the task asks for something in particular
		m.Hits, m.Unembedded = searchForView(tx, set, q, search.Query{Text: q.Text, Guide: q.Guide}, have)
		return m, nil
	}
	query := t.query(q.Guide, inputs, m.History)
	m.Searched = query.Text
	m.Hits, m.Unembedded = searchForView(tx, set, q, query, have)
	last, _ := tx.Entry(lastResult)
	m.Hits = withCited(m.Hits, without(t.citedBy(tx, q.Kinds, append(inputs, t.entry)...), have), without(t.citedBy(tx, q.Kinds, last), have))
	return m, nil
}

// manyInputs is more than a task has unless it gathers.
const manyInputs = 16

// encodeGather returns the answer that has m as its value. It encodes the inputs one at a time into a buffer
// of about the right size. Encoding them together would take three times that memory.
func encodeGather(m protocol.TableMaterial) ([]byte, error) {
	inputs := m.Inputs
	m.Inputs = nil
	rest, err := plainjson.Marshal(m)
	size := len(rest)
	for _, e := range inputs {
		const otherFields = 1000
		size += len(e.Text) + len(e.Data) + otherFields
	}
	answer := bytes.NewBuffer(make([]byte, 0, size+size/8))
	encoder := json.NewEncoder(answer)
	encoder.SetEscapeHTML(false)
	before := `{"value":{"inputs":[`
	for i := 0; i < len(inputs) && err == nil; i, before = i+1, "," {
		answer.WriteString(before)
		err = encoder.Encode(&inputs[i])
	}
	answer.WriteString("],")
	answer.Write(bytes.TrimPrefix(rest, []byte("{")))
	answer.WriteString("}")
	return answer.Bytes(), err
}

// backdate gives what other reruns wrote the date of the runs in whose place they stand.
func backdate(tx *store.Tx, m protocol.Material) {
	dates := map[bb.EntryID]time.Time{0: {}, m.Run: {}}
	set := func(e *bb.Entry) {
		date, known := dates[e.Run]
		if !known {
			run, _ := tx.Run(e.Run)
			date, dates[e.Run] = run.Date, run.Date
		}
		if !date.IsZero() && e.Task != 0 {
			e.Time = date
		}
	}
	for i := range m.History {
		set(&m.History[i])
	}
	for i := range m.Hits {
		set(&m.Hits[i].Entry)
	}
}

// lineage splits the ancestors that the role may see in two. Inputs are the run's first entry
// and the nearest ancestor of each kind.
func (t taskContext) lineage(tx *store.Tx) (inputs, rest []bb.Entry) {
	seen := map[string]bool{}
	for _, e := range slices.Backward(tx.Ancestors(t.entry)) {
		switch {
		case !e.Current() || !access.Sees(t.reader, e):
		case !seen[e.Kind] || e.Parent == 0:
			seen[e.Kind] = true
			inputs = append(inputs, e)
		default:
			rest = append(rest, e)
		}
	}
	slices.Reverse(inputs)
	slices.Reverse(rest)
	return inputs, rest
}

func (t taskContext) gathered(tx *store.Tx) []bb.Entry {
	return provenance.Gathered(tx, t.rules.Role(t.task.Role), t.entry.ID, provenance.Now)
}

// journal is what the task has noted so far, and the last of its notices that a retry retracted.
func (t taskContext) journal(tx *store.Tx) (notes []bb.Entry, retried bb.EntryID) {
	for e := range tx.Children(t.entry.ID) { // a goal may have a great many
		switch {
		case e.Task != t.task.ID || !e.System:
		case e.Current():
			notes = append(notes, e)
		case e.Kind == bb.KindNotice:
			retried = e.ID
		}
	}
	return notes, retried
}

func without(entries, unwanted []bb.Entry) []bb.Entry {
	drop := make(map[bb.EntryID]bool, len(unwanted))
	for _, e := range unwanted {
		drop[e.ID] = true
	}
	return slices.DeleteFunc(entries, func(e bb.Entry) bool { return drop[e.ID] })
}
