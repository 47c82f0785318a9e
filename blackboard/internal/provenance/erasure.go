package provenance

import (
	"cmp"
	"maps"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
)

// erasureBatch is how many changes one call of [Erasure.Advance] reads.
const erasureBatch = 2000

// An Erasure works out what must go with a scope or with some entries. It follows ids, and searches no text.
//
// A record refers only to earlier ones, so it reads the change log in order, over many transactions. When it finds
// that an earlier entry goes too, such as a note of a task that was shown something later, it reads on from there again.
type Erasure struct {
	store.Removal
	scope store.Scope

	read     uint64    // the last change that was read
	again    uint64    // the first that must be read again, or zero
	lastCall bb.CallID // whose receipt was read in this pass

	touched     map[bb.EntryID]bool               // runs that lose an entry
	beneath     map[bb.EntryID]uint64             // for each ancestor, the change that wrote the first entry to go from beneath it
	kinds       map[reach]map[string]uint64       // the same for each kind, which a query reads as a table
	seen        map[reach]uint64                  // the same for any kind, notes too
	prompted    map[bb.EntryID]map[bb.TaskID]bool // by run, the tasks that were put to a model; filled on demand
	copies      map[words]bb.EntryID              // what goes from a run that stays, and that run
	goals       map[bb.EntryID]bool               // the first runs of their goals
	otherBoards map[string]bool
}

// NewErasure starts a plan. An id whose entry has been pruned is still looked for in receipts.
func NewErasure(tx *store.Tx, o bb.Erasure) (*Erasure, error) {
	p := &Erasure{
		Removal: store.Removal{
			Entries: map[bb.EntryID]bool{}, Runs: map[bb.EntryID]bool{}, Tasks: map[bb.TaskID]bool{}, Changes: map[uint64]bool{}, Scopes: map[store.Scope]bool{},
			Derived: map[bb.EntryID]bool{}, Exposed: map[bb.TaskID]bool{}, Omitting: map[bb.CallID]bool{},
		},
		read: tx.Seq(), touched: map[bb.EntryID]bool{}, beneath: map[bb.EntryID]uint64{}, kinds: map[reach]map[string]uint64{},
		seen: map[reach]uint64{}, prompted: map[bb.EntryID]map[bb.TaskID]bool{},
		copies: map[words]bb.EntryID{}, goals: map[bb.EntryID]bool{}, otherBoards: map[string]bool{},
	}
	if o.Scope != "" {
		p.scope = store.Scope{Board: o.Board, Name: o.Scope}
		p.Scopes[p.scope], p.read = true, 0
	}
	for _, id := range o.Entries {
		switch e, found := tx.Entry(id); {
		case found:
			p.takeVersions(tx, e)
		case tx.Issued("entry", uint64(id)):
			p.Entries[id], p.again = true, 1
		default:
			return nil, bb.ErrNotFound.With("there is no entry %s; nothing was erased", id)
		}
	}
	return p, nil
}

// Advance reads some more of the log, and reports whether the plan now covers all of it.
func (p *Erasure) Advance(tx *store.Tx) (done bool) {
	n := 0
	for c := range tx.Changes("", p.read) {
		if n++; n > erasureBatch {
			return false
		}
		p.follow(tx, c)
		p.read = c.Seq
	}
	if p.again == 0 {
		return true
	}
	p.read, p.again, p.lastCall = p.again-1, 0, 0
	return false
}

// Complete reads the rest of the log.
func (p *Erasure) Complete(tx *store.Tx) {
	for done := false; !done; {
		done = p.Advance(tx)
	}
}

// reread has the log read again from a change, if the plan is past it.
func (p *Erasure) reread(seq uint64) {
	if seq != 0 && seq <= p.read {
		p.again = min(cmp.Or(p.again, seq), seq)
	}
}

func (p *Erasure) follow(tx *store.Tx, c bb.Change) {
	switch {
	case c.Entry != 0 && c.State == bb.EntryWritten:
		if e, found := tx.Entry(c.Entry); found && !p.Entries[e.ID] {
			p.followEntry(tx, e)
		}
	case p.Runs[c.Run]:
	case c.Task != 0 && p.touched[c.Run]:
		p.followTask(tx, c)
	case c.Call > p.lastCall && len(p.Entries) > 0:
		p.lastCall = c.Call
		p.followCall(tx, c.Call)
	}
	if p.Entries[c.Entry] || p.Runs[c.Run] || p.Tasks[c.Task] {
		p.Changes[c.Seq] = true
	}
}

func (p *Erasure) goes(ids ...bb.EntryID) bool {
	return slices.ContainsFunc(ids, func(id bb.EntryID) bool { return p.Entries[id] })
}

func (p *Erasure) followEntry(tx *store.Tx, e bb.Entry) {
	scope := store.Scope{Board: e.Board, Name: e.Scope}
	if run, _ := access.ItemOf(e.Scope); p.Runs[run] && !p.Scopes[scope] && tx.IsItemScope(scope, run) {
		p.Scopes[scope] = true
	}
	isDerived := func(id bb.EntryID) bool { return p.Derived[id] }
	switch {
	case p.Scopes[scope], p.goes(e.Parent, e.Corrects), p.isCopy(tx, e):
		p.take(tx, e)
	case e.System:
		if e.Run != 0 && p.Exposed[e.Task] || p.goes(e.Cites...) || p.goes(e.Covers...) || p.queried(tx, e) {
			p.take(tx, e)
		} else if e.Kind == bb.KindNotice && p.MayRepeat(tx, e) {
			p.Derived[e.ID] = true
		}
	case p.Exposed[e.Task], p.goes(e.Cites...), isDerived(e.Parent), slices.ContainsFunc(e.Cites, isDerived), p.MayRepeat(tx, e):
		p.Derived[e.ID] = true
	}
	if e.Scope != "" && e.Scope == p.scope.Name && !p.Entries[e.ID] {
		p.otherBoards[e.Board] = true
	}
}

func (p *Erasure) followTask(tx *store.Tx, c bb.Change) {
	t, _ := tx.Task(c.Task)
	if p.Entries[t.Entry] {
		p.Tasks[t.ID], p.Exposed[t.ID] = true, true
		return
	}
	// A person or a program leaves no receipt of what it gathered.
	run, _ := tx.Run(t.Run)
	since, fired := p.beneath[t.Entry], c.State != string(bb.TaskGathering) && c.State != string(bb.TaskCancelled)
	if p.goes(t.Outputs...) || fired && since != 0 && since < c.Seq && len(tx.Rules(run.Rules).Role(t.Role).Gather) > 0 {
		p.expose(tx, t.ID)
	}
}

func (p *Erasure) followCall(tx *store.Tx, id bb.CallID) {
	c, found := tx.Call(id)
	if !found || p.Exposed[c.Task] {
		return
	}
	p.notePrompt(c)
	reused, _ := tx.Call(c.Reuses)
	if shown, omitted := tx.Viewed(id); p.goes(shown...) || p.Exposed[reused.Task] {
		p.expose(tx, c.Task)
	} else if p.goes(omitted...) {
		p.Omitting[id] = true
	}
}

// takeVersions takes an entry that was named, with every other version of its key.
func (p *Erasure) takeVersions(tx *store.Tx, e bb.Entry) {
	p.take(tx, e)
	for version := range tx.Versions(e) {
		p.take(tx, version)
	}
}

// take adds an entry, and the earlier records that go with it.
func (p *Erasure) take(tx *store.Tx, e bb.Entry) {
	if e.ID == 0 || p.Entries[e.ID] {
		return
	}
	p.Entries[e.ID] = true
	delete(p.Derived, e.ID)
	p.reread(e.Seq)
	p.noteReaders(e)
	if !p.Runs[e.Run] {
		p.expose(tx, e.Task)
	}
	corrected, _ := tx.Entry(e.Corrects)
	p.take(tx, corrected)

	run, _ := tx.Run(access.RunOf(e))
	switch {
	case run.Board != e.Board || p.Runs[run.ID]:
	case run.ID == e.ID:
		p.Runs[run.ID] = true
		for _, id := range append(run.Replaces, run.LastRerun) {
			first, _ := tx.Entry(id)
			p.take(tx, first)
		}
	default:
		p.takeFromRun(tx, e, run)
	}
}

// takeFromRun is take for an entry of a run that stays.
func (p *Erasure) takeFromRun(tx *store.Tx, e bb.Entry, run bb.Run) {
	p.touched[run.ID] = true
	first, _ := tx.Entry(run.ID)
	if item, _ := access.ItemOf(e.Scope); e.Kind == bb.KindItem && item == run.ID {
		p.Scopes[store.Scope{Board: e.Board, Name: e.Scope}] = true
		p.reread(first.Seq) // the passages of its document come before it
	}
	p.goals[run.Place()], p.copies[wordsOf(e, run)] = true, run.ID // a rerun may start before the plan is complete
	if run.RerunOf != 0 || run.LastRerun != 0 {
		earliest, _ := tx.Entry(run.Place())
		p.reread(max(earliest.Seq, 1))
	}
	if !e.System || e.Kind == bb.KindNotice {
		for _, above := range tx.Ancestors(e) {
			p.beneath[above.ID] = min(cmp.Or(p.beneath[above.ID], e.Seq), e.Seq)
		}
	}
}

// expose adds a task that read or wrote what goes. Any of its notes may repeat that, so they all go.
func (p *Erasure) expose(tx *store.Tx, id bb.TaskID) {
	if p.Exposed[id] {
		return
	}
	t, found := tx.Task(id)
	if !found {
		return
	}
	p.Exposed[id] = true
	on, _ := tx.Entry(t.Entry)
	p.reread(on.Seq)
}

// Tokens returns those that go, since they hold the erased scope's name and reach nothing else. It notes the
// boards of the others that hold it.
func (p *Erasure) Tokens(tx *store.Tx) (bound []bb.Token) {
	for t := range tx.Tokens() {
		switch {
		case t.Scope == "" || t.Scope != p.scope.Name:
		case t.Board == p.scope.Board:
			bound = append(bound, t)
		default:
			p.otherBoards[cmp.Or(t.Board, "(any, by a token)")] = true
		}
	}
	return bound
}

// Report says what the plan covers so far.
func (p *Erasure) Report(tx *store.Tx) bb.Erased {
	tokens := p.Tokens(tx)
	report := bb.Erased{
		Entries: []bb.EntryID{}, Runs: sorted(p.Runs), Tasks: len(p.Tasks), Receipts: len(tx.ExposedCalls(p.Removal)),
		Derived: sorted(p.Derived), OtherBoards: sorted(p.otherBoards), Tokens: len(tokens),
	}
	for _, id := range sorted(p.Entries) {
		if tx.EntryBytes(id) > 0 {
			report.Entries = append(report.Entries, id)
		}
	}
	for id := range p.Runs {
		run, _ := tx.Run(id)
		if report.Tasks += run.Tasks; !run.Ended() {
			report.Stopped++
		}
		for range tx.Calls(id, 0) {
			report.Calls++
		}
	}
	for id := range p.Tasks {
		if t, _ := tx.Task(id); p.Runs[t.Run] { // it was counted with its run
			report.Tasks--
		}
	}
	return report
}

// sorted is never nil, so that JSON has an empty list.
func sorted[T cmp.Ordered](set map[T]bool) []T {
	keys := slices.AppendSeq(make([]T, 0, len(set)), maps.Keys(set))
	slices.Sort(keys)
	return keys
}
