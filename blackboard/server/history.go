package server

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// These bound the history that a view is offered. Search still reaches what was said before.
const (
	recentRuns  = 500
	recentPosts = 100 // outside any run
	// The newest entriesPerRun of each run are read, until that comes to maxViewBytes. Older
	// runs then give only their first entry and their result.
	entriesPerRun   = 200
	leastEntryBytes = 8 << 10 // what an entry counts for, however short
)

// A recollection is the history of one task, while it is being read.
type recollection struct {
	taskContext
	tx          *store.Tx
	q           protocol.Query
	bytesToRead int
	listed      map[bb.EntryID]bool // entries and episodes
	past        []bb.Entry          // newest first
	pending     []bb.Entry          // calls that have yet to be settled, newest first
}

// history returns what came before the task in its scope, oldest first: earlier runs and what
// people posted between them, the given ancestors, and last the tool calls that still wait.
// Where an episode covers entries, it stands in for them. It also returns the newest result.
func (t taskContext) history(tx *store.Tx, set index.Set, q protocol.Query, ancestors []bb.Entry) (history []bb.Entry, lastResult bb.EntryID) {
	h := recollection{taskContext: t, tx: tx, q: q, bytesToRead: maxViewBytes, listed: map[bb.EntryID]bool{}}
	for _, e := range slices.Backward(ancestors) {
		h.add(e)
	}
	posts := set.Posts(t.task.Board, t.reader.Scope, recentPosts)
	addPostsAfter := func(id bb.EntryID) {
		for ; len(posts) > 0 && posts[len(posts)-1] > id; posts = posts[:len(posts)-1] {
			h.addEntry(posts[len(posts)-1])
		}
	}
	runs := 0
	for run := range tx.RunsBefore(t.task.Board, t.reader.Scope, t.task.Run) {
		addPostsAfter(run.ID)
		h.addRun(run)
		lastResult = cmp.Or(lastResult, run.Result)
		if runs++; runs == recentRuns {
			break
		}
	}
	if t.reader.Scope != "" { // with no scope, what came before the first run is knowledge to search
		addPostsAfter(0)
	}
	history = slices.Concat(h.pending, h.past)
	bytesLeft := maxViewBytes
	history = slices.DeleteFunc(history, func(e bb.Entry) bool {
		bytesLeft -= tx.EntryBytes(e.ID)
		return bytesLeft < 0
	})
	slices.Reverse(history)
	return history, lastResult
}

// add adds an entry that the task may see, or the episode that stands in for it.
func (h *recollection) add(e bb.Entry) {
	if !h.listed[e.ID] && e.ID != 0 && e.Current() && access.Recalls(h.reader, e) && !h.addEpisodeOf(e.ID) {
		h.listed[e.ID], h.past = true, append(h.past, e)
	}
}

// addEntry is add for an entry that has not been read, and need not be if an episode covers it.
func (h *recollection) addEntry(id bb.EntryID) {
	if !h.listed[id] && !h.addEpisodeOf(id) {
		e, _ := h.tx.Entry(id)
		h.add(e)
	}
}

// addEpisodeOf adds the episode that stands in for an entry, and reports whether the task sees one.
func (h *recollection) addEpisodeOf(id bb.EntryID) bool {
	episode := h.tx.Episode(id)
	if episode == 0 {
		return false
	}
	if h.addEpisodeOf(episode) {
		return true
	}
	h.addEntry(episode)
	return h.listed[episode]
}

// unfinished says how a turn stands, in each state but done.
var unfinished = map[bb.RunState]string{
	bb.RunRunning:   "(still being worked on)",
	bb.RunWaiting:   "(waits for a person)",
	bb.RunCancelled: "(cancelled before it was finished)",
	bb.RunLimit:     "(stopped at a limit before it was finished)",
	bb.RunPartial:   "(a part of the work on it failed or escalated)",
	bb.RunFailed:    "(failed, and got no answer)",
	bb.RunEscalated: "(escalated to a person, and got no answer)",
	bb.RunStalled:   "(stalled, and got no answer)",
}

// addRun adds what a later turn needs of a run: its first entry with how it stands, what its tools
// did, what people said, and its result or else the work that it got as far as.
func (h *recollection) addRun(run bb.Run) {
	stoppedShort := run.Result == 0 && run.State != bb.RunDone && run.State != bb.RunRunning
	byPerson := func(e bb.Entry) bool {
		return e.Task == 0 && e.Kind != bb.KindPassage || h.tx.Rules(run.Rules).Role(e.Author).Person != nil
	}
	followed, looked := map[bb.TaskID]bool{}, 0
	for e := range h.tx.RunEntriesReverse(run.ID) {
		if looked++; e.ID == run.ID || looked > entriesPerRun || h.bytesToRead <= 0 {
			break
		}
		h.bytesToRead -= max(len(e.Text)+len(e.Data), leastEntryBytes)
		switch {
		case e.Scope != h.reader.Scope:
		case e.System:
			h.addNote(e, followed[e.Task])
			followed[e.Task] = followed[e.Task] || slices.Contains(callKinds, e.Kind)
		case e.ID == run.Result || stoppedShort || byPerson(e):
			h.add(e)
		}
	}
	h.addEntry(run.Result)
	if !h.addEpisodeOf(run.ID) {
		first, _ := h.tx.Entry(run.ID)
		first.Title = strings.TrimSpace(first.Title + " " + unfinished[run.State])
		h.add(first)
	}
}

var callKinds = []string{bb.KindToolCall, bb.KindToolResult, bb.KindApproval, bb.KindDecision}

// addNote adds a system entry in words that a later turn can read. A call or an approval
// that another note followed is left to that one to tell of.
func (h *recollection) addNote(e bb.Entry, followed bool) {
	switch {
	case e.Kind == bb.KindNotice, e.Kind == bb.KindGuidance:
	case e.Kind == bb.KindToolResult:
		if limit := h.q.ResultBytes; limit > 0 && len(e.Text) > limit {
			e.Text = strings.ToValidUTF8(e.Text[:limit], "") + " […]"
		}
	case e.Kind == bb.KindDecision && len(e.Cites) > 0:
		asked, _ := h.tx.Entry(e.Cites[0])
		title, mayHaveRun := callOf(asked)
		said := "A person refused this call, so it did not run."
		if d, _ := protocol.DecisionIn(e); d.Approved {
			said = "A person approved this call."
		} else if mayHaveRun {
			said = "This call may have taken effect, and a person refused to run it again."
		}
		e.Title, e.Text, e.Data, e.Cites = title, said+" "+e.Text, nil, nil
	case !followed && (e.Kind == bb.KindApproval || protocol.IsAction(e)):
		task, _ := h.tx.Task(e.Task)
		title, mayHaveRun := callOf(e)
		switch e.Title, e.Data = title, nil; {
		case mayHaveRun:
			e.Text = "This call was started, and its outcome is not known. It may have taken effect."
		case task.State.Open():
			e.Text = "This call has not run. It is pending: it still waits for a person's approval."
		default:
			e.Text = "This call never ran, since its turn ended before anyone approved it."
		}
		if task.State.Open() && e.Current() && access.Recalls(h.reader, e) {
			e.Tags, h.listed[e.ID] = []string{protocol.TagPending}, true
			h.pending = append(h.pending, e)
		}
	default:
		return
	}
	h.add(e)
}

// callOf describes the call of a tool_call or an approval entry.
func callOf(e bb.Entry) (title string, mayHaveRun bool) {
	var call protocol.Approval
	if e.Kind != bb.KindApproval || json.Unmarshal(e.Data, &call) != nil {
		return e.Title, true
	}
	return protocol.CallTitle(call.Tool, call.Arguments), call.MayHaveRun != ""
}
