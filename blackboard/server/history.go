package server

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// These bound the history that a view is offered. Search still reaches what was said before.
const (
	recentRuns  = 500
	tracedRuns  = 50  // an older result that an episode covers is not checked for being stale
	recentPosts = 100 // outside any run
	// The newest entriesPerRun of each run are read, until that comes to maxViewBytes. Older
	// runs then give only their first entry and their result.
	entriesPerRun   = 200
	leastEntryBytes = 8 << 10 // what an entry counts for, however short
)

// A historyReader collects the history of one task.
type historyReader struct {
	taskContext
	tx          *store.Tx
	q           protocol.Query
	bytesToRead int
	listed      map[bb.EntryID]bool
	episodes    map[bb.EntryID]bool // whether the task sees each, or one that covers it
	runs        []bb.Run
	nextResult  bb.EntryID // of the turns that have been added, the oldest one's
	past        []bb.Entry // newest first
	pending     []bb.Entry // calls that have yet to be settled, newest first
}

// history returns what came before the task in its scope, oldest first: earlier runs and what
// people posted between them, the given ancestors, and last the tool calls that still wait.
// Where an episode covers entries, it stands in for them. It also returns the newest result.
func (t taskContext) history(tx *store.Tx, set index.Set, q protocol.Query, ancestors []bb.Entry) (history []bb.Entry, lastResult bb.EntryID) {
	h := historyReader{taskContext: t, tx: tx, q: q, bytesToRead: maxViewBytes, listed: map[bb.EntryID]bool{}, episodes: map[bb.EntryID]bool{}}
	for _, e := range slices.Backward(ancestors) {
		h.add(e)
	}
	h.addActionsOfLaterTurns()
	posts := set.Posts(t.task.Board, t.reader.Scope, recentPosts)
	addPostsAfter := func(id bb.EntryID) {
		for ; len(posts) > 0 && posts[len(posts)-1] > id; posts = posts[:len(posts)-1] {
			h.addByID(posts[len(posts)-1])
		}
	}
	for place := range tx.RunsBefore(t.task.Board, t.reader.Scope, cmp.Or(t.run.Place(), t.task.Run)) {
		run, isTurn := turnAt(tx, place)
		if !isTurn {
			continue
		}
		addPostsAfter(place.ID)
		h.addRun(run)
		h.nextResult = cmp.Or(place.Result, h.nextResult)
		lastResult = cmp.Or(lastResult, run.Result)
		if h.runs = append(h.runs, run); len(h.runs) == recentRuns {
			break
		}
	}
	if t.reader.Scope != "" { // with no scope, what came before the first run is knowledge to search
		addPostsAfter(0)
	}
	h.markStale()
	history = slices.Concat(h.pending, h.past)
	bytesLeft := maxViewBytes
	history = slices.DeleteFunc(history, func(e bb.Entry) bool {
		bytesLeft -= tx.EntryBytes(e.ID)
		return bytesLeft < 0
	})
	slices.Reverse(history)
	return history, lastResult
}

// turnAt returns the run that stands in a conversation where this one started: itself, or the rerun that
// has replaced it. A rerun has no place of its own, unless the runs before it have been pruned.
func turnAt(tx *store.Tx, run bb.Run) (bb.Run, bool) {
	for _, id := range run.Replaces {
		if _, found := tx.Run(id); found {
			return run, false
		}
	}
	if run.ReplacedBy != 0 {
		return tx.Run(run.ReplacedBy)
	}
	return run, true
}

// markStale says of each result that it is stale, if it is, and the same of an episode that stands in for one.
func (h *historyReader) markStale() {
	if h.tx.HasOnlyGrown() {
		return
	}
	tracer, stale := provenance.NewTracer(h.tx), map[bb.EntryID]bool{}
	for age, run := range h.runs {
		if age >= tracedRuns && !h.listed[run.Result] {
			continue
		}
		if result, _ := h.tx.Entry(run.Result); h.recalls(result) && len(tracer.Stale(result)) > 0 {
			for id := result.ID; id != 0; id = h.tx.Episode(id) {
				stale[id] = true
			}
		}
	}
	for i, e := range h.past {
		if stale[e.ID] && e.System {
			h.past[i].Title += " (partly stale: a source of an answer here has changed since)"
		} else if stale[e.ID] {
			h.past[i].Title = strings.TrimSpace(e.Title + " (stale: a source of it has changed since)")
		}
	}
}

// add adds an entry that the task may see, unless an episode stands in for it.
func (h *historyReader) add(e bb.Entry) {
	if !h.addEpisodeOf(e.ID) && h.recalls(e) && !h.listed[e.ID] && !h.cameWithLaterTurn(e) {
		h.listed[e.ID], h.past = true, append(h.past, e)
	}
}

func (h *historyReader) cameWithLaterTurn(e bb.Entry) bool {
	return e.Kind == protocol.KindChatMessage && provenance.HiddenFrom(h.tx, h.run)(e)
}

// addByID is add for an entry that need not be read if an episode covers it.
func (h *historyReader) addByID(id bb.EntryID) {
	if !h.listed[id] && !h.addEpisodeOf(id) {
		e, _ := h.tx.Entry(id)
		h.add(e)
	}
}

func (h *historyReader) recalls(e bb.Entry) bool {
	return e.ID != 0 && e.Current() && access.Recalls(h.reader, e)
}

// addEpisodeOf adds the episode that stands in for an entry, which is the last of those that cover
// one another. It reports whether there is one that the task sees.
func (h *historyReader) addEpisodeOf(id bb.EntryID) bool {
	episode := h.tx.Episode(id)
	if episode == 0 {
		return false
	}
	seen, known := h.episodes[episode]
	if !known {
		if seen = h.addEpisodeOf(episode); !seen {
			e, _ := h.tx.Entry(episode)
			if seen = h.recalls(e) && !h.isOfLaterTurn(e); seen {
				h.past = append(h.past, e)
			}
		}
		h.episodes[episode] = seen
	}
	return seen
}

// isOfLaterTurn reports whether a turn that came after a rerun's wrote an episode. The rerun then
// sees what the episode covers, as the run in whose place it stands did. So does a run that
// takes turns, if the episode sums up a later one.
func (h *historyReader) isOfLaterTurn(episode bb.Entry) bool {
	if h.run.RerunOf == 0 {
		return h.run.Serial && provenance.HiddenFrom(h.tx, h.run)(episode)
	}
	task, _ := h.tx.Task(episode.Task)
	writer, _ := h.tx.Run(task.Run)
	return writer.Place() > h.run.Place()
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

// standing says how a turn stands, unless it is done.
func standing(run bb.Run) string {
	if run.Failed > 0 && run.State != bb.RunFailed && run.State != bb.RunPartial {
		return unfinished[run.State] + " (a part of the work on it failed)"
	}
	return unfinished[run.State]
}

// addRun adds what a later turn needs of a run: its first entry with how it stands, what its tools
// did, what people said, and its result or else the work that it got as far as.
func (h *historyReader) addRun(run bb.Run) {
	stoppedShort := run.Result == 0 && run.State != bb.RunDone && run.State != bb.RunRunning
	byPerson := func(e bb.Entry) bool {
		return e.Task == 0 && e.Kind != bb.KindPassage || h.tx.Rules(run.Rules).Role(e.Author).Person != nil
	}
	nextNote := map[bb.TaskID]bb.Entry{}
	for e := range h.newest(run) {
		if e.ID == run.Result && run.Serial && run.RerunOf == 0 && h.nextResult != 0 && e.ID > h.nextResult {
			e.Title = strings.TrimSpace(e.Title + " (this turn ended last: it is newer than the answer that follows)")
		}
		switch {
		case e.System:
			if h.addNote(e, nextNote[e.Task]); slices.Contains(callKinds, e.Kind) {
				nextNote[e.Task] = e
			}
		case e.ID == run.Result || stoppedShort || byPerson(e):
			h.add(e)
		}
	}
	h.addByID(run.Result)
	h.addActionsOfOtherRuns(run)
	if !h.addEpisodeOf(run.ID) {
		first, _ := h.tx.Entry(run.ID)
		first.Title = strings.TrimSpace(first.Title + " " + standing(run))
		h.add(first)
	}
}

// newest yields a run's current entries in the task's scope, newest first and less its first, as far as history reads.
func (h *historyReader) newest(run bb.Run) iter.Seq[bb.Entry] {
	return func(yield func(bb.Entry) bool) {
		looked := 0
		for e := range h.tx.RunEntriesReverse(run.ID) {
			if looked++; e.ID == run.ID || looked > entriesPerRun || h.bytesToRead <= 0 {
				return
			}
			h.bytesToRead -= max(len(e.Text)+len(e.Data), leastEntryBytes)
			if e.Scope == h.reader.Scope && e.Current() && !yield(e) {
				return
			}
		}
	}
}
