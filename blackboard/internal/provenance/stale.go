package provenance

import (
	"cmp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxStaleText is how much of a changed entry a row repeats. A passage is far shorter.
const maxStaleText = 16 << 10

// A Tracer follows outputs back to the entries that they rest on. It is good for one transaction.
type Tracer struct {
	tx         *store.Tx
	calls      map[bb.EntryID]map[bb.TaskID][]bb.Call   // by run
	successors map[bb.EntryID]map[bb.EntryID]bb.EntryID // by replaced run
	standing   map[bb.EntryID]bool                      // entries of history that have not changed for any output
	added      map[string]*additions                    // by board
	tables     map[string]*tables                       // by board
}

// NewTracer returns a tracer that reads tx.
func NewTracer(tx *store.Tx) *Tracer {
	return &Tracer{
		tx: tx, calls: map[bb.EntryID]map[bb.TaskID][]bb.Call{}, successors: map[bb.EntryID]map[bb.EntryID]bb.EntryID{},
		standing: map[bb.EntryID]bool{}, added: map[string]*additions{}, tables: map[string]*tables{},
	}
}

// Results returns what a run delivered: its result, or every output if its team names none.
func (tr *Tracer) Results(run bb.Run) (results []bb.Entry) {
	if result, found := tr.tx.Entry(run.Result); found && result.Current() {
		return []bb.Entry{result}
	}
	if run.Ended() && tr.tx.Rules(run.Rules).Result == "" {
		for e := range tr.tx.Entries("", run.ID, 0) {
			if isOutput(e) && e.Current() {
				results = append(results, e)
			}
		}
	}
	return results
}

func isOutput(e bb.Entry) bool { return e.Task != 0 && !e.System }

// Stale returns a row for each entry that an output rests on, by any chain, and that has changed since.
func (tr *Tracer) Stale(output bb.Entry) (rows []bb.Stale) {
	if !isOutput(output) || tr.tx.HasOnlyGrown() {
		return nil
	}
	run, _ := tr.tx.Run(output.Run)
	met := map[bb.EntryID]bool{0: true, output.ID: true}
	for queue := tr.restsOn(output); len(queue) > 0; queue = queue[1:] {
		if met[queue[0]] {
			continue
		}
		met[queue[0]] = true
		e, found := tr.tx.Entry(queue[0])
		if !found {
			continue // it has been pruned
		}
		now, changed := tr.changeOf(e, output)
		if !changed {
			if tr.wasRerun(e, output) { // The same words now rest on what the rerun read.
				e = now
			}
			queue = append(queue, tr.restsOn(e)...)
			continue
		}
		row := bb.Stale{
			Run: run.ID, Board: run.Board, Team: run.Team, Result: output.ID, State: bb.EntryRetracted,
			Passage: e.ID, Kind: e.Kind, Source: e.Source, Place: e.Place(), Title: e.Title, Old: clip(e.Content()),
		}
		if now.ID != 0 {
			row.State, row.ReplacedBy, row.NewTitle, row.New = bb.EntryReplaced, now.ID, now.Title, clip(now.Content())
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b bb.Stale) int { return cmp.Compare(a.Passage, b.Passage) })
	return rows
}

func clip(text string) string {
	if len(text) <= maxStaleText {
		return text
	}
	return strings.ToValidUTF8(text[:maxStaleText], "") + "…"
}

// changeOf reports whether e has changed in a way that puts an output in doubt, and returns its current version
// if it has one. An edit that was undone is no change, nor is a new version that the output's own run wrote.
func (tr *Tracer) changeOf(e, output bb.Entry) (now bb.Entry, changed bool) {
	if tr.wasRerun(e, output) {
		now = tr.successor(e)
		return now, now.ID == 0 || protocol.WithoutIDs(now) != protocol.WithoutIDs(e)
	}
	if e.Current() || e.System && e.Kind != bb.KindToolResult { // a summary ends with what it covers
		return now, false
	}
	if now, _ = tr.tx.Entry(e.ReplacedBy); now.Run == output.Run && now.Task != 0 && now.Corrects == 0 {
		return now, false
	}
	for now.ReplacedBy != 0 {
		now, _ = tr.tx.Entry(now.ReplacedBy)
	}
	if e.Key != "" {
		now, _ = tr.tx.Latest(e.Board, e.Scope, e.Key)
	}
	if !now.Current() {
		now = bb.Entry{}
	}
	if now.ID != 0 && wordingOf(now) == wordingOf(e) {
		return now, false
	}
	imported := e.Source != "" && e.Run == 0 && (e.Removed || e.ReplacedBy != 0)
	return now, !imported || !tr.moved(e, output)
}

// wasRerun reports whether e is an output of another run than output's, and has ended only in that a rerun replaced that run.
func (tr *Tracer) wasRerun(e, output bb.Entry) bool {
	if !isOutput(e) || !e.Current() || e.Run == output.Run {
		return false
	}
	run, _ := tr.tx.Run(e.Run)
	return run.ReplacedBy != 0
}

// successor returns the output that has e's place in the rerun which replaced its run, or the zero Entry.
func (tr *Tracer) successor(e bb.Entry) bb.Entry {
	if tr.successors[e.Run] == nil {
		run, _ := tr.tx.Run(e.Run)
		earlier, pairs := indexRun(tr.tx, run), map[bb.EntryID]bb.EntryID{}
		for now := range tr.tx.Entries("", run.ReplacedBy, 0) {
			if stands(tr.tx, now) {
				pairs[earlier.entry(tr.tx, now)] = now.ID
			}
		}
		tr.successors[e.Run] = pairs
	}
	now, _ := tr.tx.Entry(tr.successors[e.Run][e.ID])
	return now
}

// A wording is what an entry says, and to whom.
type wording struct{ title, content, scope, readers string }

func wordingOf(e bb.Entry) wording {
	return wording{e.Title, protocol.WithoutIDs(e), e.Scope, strings.Join(e.VisibleTo, " ")}
}

// additions are the current entries of files that a board has gained since an entry was written.
type additions struct {
	since    bb.EntryID
	wordings map[wording][]bb.Entry
}

// moved reports whether e has been written again since the output, under another key: elsewhere in its
// file, or in another if that file is gone, as after a rename.
func (tr *Tracer) moved(e, output bb.Entry) bool {
	added := tr.added[e.Board]
	if added == nil || added.since > output.ID {
		added = &additions{output.ID, map[wording][]bb.Entry{}}
		for other := range tr.tx.Entries(e.Board, 0, uint64(output.ID)) {
			if other.Source != "" && other.Run == 0 && other.Current() {
				w := wordingOf(other)
				added.wordings[w] = append(added.wordings[w], bb.Entry{Seq: other.Seq, Source: other.Source})
			}
		}
		tr.added[e.Board] = added
	}
	_, fileRemains := tr.tx.Document(e.Board, e.Scope, e.Source)
	return slices.ContainsFunc(added.wordings[wordingOf(e)], func(other bb.Entry) bool {
		return other.Seq > output.Seq && (other.Source == e.Source || !fileRemains)
	})
}

// restsOn returns what an entry was made from. A role's output rests on its entry, what it gathered, what it
// queried and what it cites. If it cites nothing, it rests on all the sources that it was shown.
func (tr *Tracer) restsOn(e bb.Entry) []bb.EntryID {
	ids := slices.Concat(e.Cites, e.Covers)
	t, found := tr.tx.Task(e.Task)
	if !found || e.System {
		return ids
	}
	run, _ := tr.tx.Run(t.Run)
	rules := tr.tx.Rules(run.Rules)
	// A plan may have seen much, and still be no source of the findings that its questions led to.
	if on, _ := tr.tx.Entry(t.Entry); len(e.Cites) == 0 || len(on.Cites) > 0 || !on.Current() || contract.IsEvidence(on, bb.Entry{}) {
		ids = append(ids, on.ID)
	}
	for _, input := range Gathered(tr.tx, rules.Role(t.Role), t.Entry, e.Seq) {
		ids = append(ids, input.ID)
	}
	calls := tr.lastAttempt(t)
	if usedNoTool := len(calls) == 1 && t.Token == 1; usedNoTool && len(e.Cites) > 0 {
		return ids
	}
	var shown []bb.EntryID
	for _, call := range calls {
		receipt, _ := tr.tx.ReceiptHead(call)
		sources, history := protocol.Shown(receipt)
		shown = append(shown, sources...)
		if len(e.Cites) == 0 { // To follow what these rest on would make all the rest of a conversation stale with one turn.
			ids = append(ids, tr.changedAmong(history, e)...)
		}
	}
	for _, id := range contract.Unique(shown) {
		if len(e.Cites) == 0 {
			ids = append(ids, id)
		}
		if id > t.Entry { // as all its notes are
			ids = append(ids, tr.queried(id, t, rules)...)
		}
	}
	return ids
}

// changedAmong returns the entries of an output's history that have changed. The turns of a conversation share most of theirs.
func (tr *Tracer) changedAmong(history []bb.EntryID, output bb.Entry) (ids []bb.EntryID) {
	for _, id := range history {
		if tr.standing[id] {
			continue
		}
		e, _ := tr.tx.Entry(id)
		if _, changed := tr.changeOf(e, output); changed {
			ids = append(ids, id)
		} else {
			tr.standing[id] = e.Current() && e.Run != output.Run
		}
	}
	return ids
}

// lastAttempt returns the calls of the attempt that finished a task.
func (tr *Tracer) lastAttempt(t bb.Task) (calls []bb.CallID) {
	if tr.calls[t.Run] == nil {
		tr.calls[t.Run] = map[bb.TaskID][]bb.Call{}
		for c := range tr.tx.Calls(t.Run, 0) {
			tr.calls[t.Run][c.Task] = append(tr.calls[t.Run][c.Task], c)
		}
	}
	for _, c := range tr.calls[t.Run][t.ID] {
		if c.Token == t.Token && c.State == bb.CallDone && c.Purpose != bb.KindEpisode {
			calls = append(calls, c.ID)
		}
	}
	return calls
}
