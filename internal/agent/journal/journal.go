// Package journal decides whether a task's tool call may run, from the notes that the
// task's attempts have left on the board. It does no I/O.
//
// An action is a call that is not repeatable. The rules keep an action from happening
// twice by accident, and let it happen twice when the model plainly means that.
package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// TagClipped marks a result that was too long to keep whole. Package protocol has the other tags of a result.
const TagClipped = "clipped"

// A Journal is a task's calls: those that any attempt has noted, and those that the
// model has asked for in this one.
type Journal struct {
	lease   protocol.Lease
	retried bb.EntryID
	runs    map[string]*run // by idempotency key
	notes   []bb.Entry      // each tool_call and tool_result, oldest first
	newest  bb.EntryID
	asked   []asked
}

// A run is all that is noted under one idempotency key.
type run struct {
	started  bb.Entry // the latest tool_call
	results  []bb.Entry
	decision bb.Entry // the latest
	approved bool
	doubted  bool // it was started again while its outcome was unknown

	askedInDoubt bool // the latest approval was [protocol.Approval.InDoubt]
}

// New returns the journal of a leased task, given what it read of the board.
func New(lease protocol.Lease, m protocol.Material) *Journal {
	j := &Journal{lease: lease, retried: m.Retried, runs: map[string]*run{}}
	for _, note := range m.Journal {
		j.Add(note)
	}
	return j
}

// Add takes in a note of the task. Notes must come in the order of their ids.
func (j *Journal) Add(note bb.Entry) {
	j.newest = note.ID
	if d, found := protocol.DecisionIn(note); found {
		r := j.run(d.Key)
		r.decision, r.approved = note, d.Approved
	}
	var asked protocol.Approval
	switch {
	case note.Kind == bb.KindApproval && json.Unmarshal(note.Data, &asked) == nil:
		j.run(asked.Key).askedInDoubt = asked.InDoubt
	case len(note.Tags) == 0:
	case note.Kind == bb.KindToolCall:
		r := j.run(note.Tags[0])
		r.doubted, r.started, j.notes = r.doubted || r.open(), note, append(j.notes, note)
	case note.Kind == bb.KindToolResult:
		r := j.run(note.Tags[0])
		r.results, j.notes = append(r.results, note), append(j.notes, note)
	}
}

// Newest returns the id of the latest note.
func (j *Journal) Newest() bb.EntryID { return j.newest }

func (j *Journal) run(key string) *run {
	if j.runs[key] == nil {
		j.runs[key] = new(run)
	}
	return j.runs[key]
}

func (r *run) lastResult() (e bb.Entry) {
	if len(r.results) > 0 {
		e = r.results[len(r.results)-1]
	}
	return e
}

// open reports whether it was started and its outcome is not known.
func (r *run) open() bool {
	last := r.lastResult()
	// A rerun's reused call never reaches the tool, so it is in doubt only if it had to be put to a person.
	ran := !has(r.started, protocol.TagReused) || r.decision.ID > r.started.ID
	return ran && r.started.ID > last.ID || has(last, protocol.TagUnknown)
}

// unconfirmed reports whether it may have taken effect, and no result says that it did.
func (r *run) unconfirmed() bool {
	return r.open() || r.doubted && has(r.lastResult(), protocol.TagFailed)
}

// closed reports whether the call's next run needs a new key. The key stays for as long as it may
// protect against a second effect, or has never reached the tool.
func (r *run) closed() bool {
	last := r.lastResult()
	return last.ID != 0 && !r.unconfirmed() && !has(last, protocol.TagNotStarted)
}

func (r *run) isAction() bool { return !has(r.started, protocol.TagRepeatable) }

func has(note bb.Entry, tag string) bool { return slices.Contains(note.Tags, tag) }

func succeeded(result bb.Entry) bool {
	return !has(result, protocol.TagFailed) && !has(result, protocol.TagUnknown)
}

// resultsOf returns the saved results of a call, oldest first, and the key of its next run.
func (j *Journal) resultsOf(c Call) (results []bb.Entry, key string) {
	for n := 0; ; n++ {
		// Task ids start again in every board file, so the time tells those apart.
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s %s", j.lease.Task.ID, j.lease.Entry.Time.UnixNano(), n, c.Tool, c.Arguments))
		key = hex.EncodeToString(sum[:16])
		r := j.run(key)
		if results = append(results, r.results...); !r.closed() {
			return results, key
		}
	}
}

// OpenActions returns the tool_call notes of the actions whose outcome is unknown, oldest first.
func (j *Journal) OpenActions() (notes []bb.Entry) {
	for _, r := range j.runs {
		if r.open() && r.isAction() {
			notes = append(notes, r.started)
		}
	}
	slices.SortFunc(notes, func(a, b bb.Entry) int { return cmp.Compare(a.ID, b.ID) })
	return notes
}

// IsRerun reports whether the run with a key was started again while its outcome was unknown.
func (j *Journal) IsRerun(key string) bool { return j.run(key).doubted }

// Called reports whether the task has started a call of the named tool.
func (j *Journal) Called(name string) bool {
	return slices.ContainsFunc(j.notes, func(e bb.Entry) bool { return e.Kind == bb.KindToolCall && e.Text == name })
}

// Failures returns the sorted names of the tools that have an unconfirmed action, or whose last action failed.
func (j *Journal) Failures() (tools []string) {
	seen := map[string]bool{}
	for _, e := range slices.Backward(j.notes) {
		if r := j.run(e.Tags[0]); e.Kind == bb.KindToolCall && r.isAction() {
			if r.unconfirmed() || has(r.lastResult(), protocol.TagFailed) && !seen[e.Text] {
				tools = append(tools, e.Text)
			}
			seen[e.Text] = true
		}
	}
	for _, a := range j.asked {
		if a.result.Kind == bb.KindDecision && has(a.result, protocol.TagUnknown) { // it may have run in work that has no note here
			tools = append(tools, a.Name)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

// Earlier returns what the model should know of calls that it has not asked for in this attempt,
// oldest first: their results, and any refusal to run one again, under the call's title.
// Of the calls from before a retry, only completed actions still matter.
func (j *Journal) Earlier() (notes []bb.Entry) {
	shown := map[bb.EntryID]bool{}
	for _, a := range j.asked {
		shown[a.result.ID] = true
	}
	for _, r := range j.runs {
		for _, e := range r.results {
			if !shown[e.ID] && (e.ID > j.retried || r.isAction() && succeeded(e)) {
				notes = append(notes, e)
			}
		}
		if e := r.decision; r.open() && !r.approved && e.ID > r.started.ID && !shown[e.ID] {
			e.Title, e.Tags = r.started.Title, []string{protocol.TagUnknown}
			notes = append(notes, e)
		}
	}
	slices.SortFunc(notes, func(a, b bb.Entry) int { return cmp.Compare(a.ID, b.ID) })
	return notes
}
