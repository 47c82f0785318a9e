package server

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

var callKinds = []string{bb.KindToolCall, bb.KindToolResult, bb.KindApproval, bb.KindDecision}

// addNote adds a system entry in words that a later turn can read. next is its task's next note
// of a call, if there is one. A call or an approval that has a next note is left to that one to tell of.
func (h *historyReader) addNote(e, next bb.Entry) {
	switch asksOrActs := e.Kind == bb.KindApproval || protocol.IsAction(e); {
	case !access.OpenTo(e, h.reader.Role):
		if asksOrActs && (next.ID == 0 || e.Kind == bb.KindToolCall) {
			h.addCallOfOther(e, next)
		}
	case e.Kind == bb.KindNotice:
		// That of a failure may have a provider's address and words, which a model could pass on to a customer.
		if task, _ := h.tx.Task(e.Task); task.State != bb.TaskFailed {
			h.add(e)
		}
	case e.Kind == bb.KindGuidance && !slices.Contains(e.Tags, protocol.TagAsResult):
		h.add(e)
	case e.Kind == bb.KindToolResult:
		if h.q.ResultBytes > 0 {
			e.Text = clip(e.Text, h.q.ResultBytes)
		}
		h.add(e)
	case e.Kind == bb.KindDecision && len(e.Cites) > 0:
		asked, _ := h.tx.Entry(e.Cites[0])
		call := callOf(asked)
		e.Title, e.Text = protocol.CallTitle(call.Tool, call.Arguments), h.decided(e, asked, call, next)+" "+e.Text
		e.Data, e.Cites = nil, nil
		h.add(e)
	case asksOrActs && next.ID == 0:
		call := callOf(e)
		e.Title, e.Data = protocol.CallTitle(call.Tool, call.Arguments), nil
		h.addUnsettled(e, call)
	}
}

func (h *historyReader) decided(decision, asked bb.Entry, call protocol.Approval, next bb.Entry) string {
	switch d, _ := protocol.DecisionIn(decision); {
	case d.Expired:
		return "This call did not run."
	case d.Approved && next.ID == 0:
		return "A person approved this call, but it has not been run since."
	case d.Approved:
		return "A person approved this call."
	case call.MayHaveRun != "" && (!d.Duplicate || h.wasStarted(asked, call)):
		return "This call may have taken effect, and a person refused to run it again."
	case d.Unconfirmed:
		return "Another turn had started this same call, which its tool never confirmed, and a person refused to repeat it."
	case d.Duplicate:
		return "Another turn had made this same call, and a person refused to repeat it."
	}
	return "A person refused this call, so it did not run."
}

// addUnsettled adds the note of a call that has no result. It is pending while its task is open.
func (h *historyReader) addUnsettled(e bb.Entry, call protocol.Approval) {
	task, _ := h.tx.Task(e.Task)
	switch {
	case call.MayHaveRun != "" && !h.wasStarted(e, call):
		e.Text = "This call was held for a person and has not run, since the same call may have been made already."
	case call.MayHaveRun != "":
		e.Text = "This call was started, and its outcome is not known. It may have taken effect."
	case task.State.Open():
		e.Text = "This call has not run. It is pending: it still waits for a person's approval."
	default:
		e.Text = "This call never ran, since its turn ended before anyone approved it."
	}
	if task.State.Open() {
		e.Tags = []string{protocol.TagPending}
		h.pending = append(h.pending, e)
	} else if access.OpenTo(e, h.reader.Role) {
		h.add(e)
	} else {
		h.past = append(h.past, e)
	}
}

// wasStarted reports whether the task of a note has started the note's call.
func (h *historyReader) wasStarted(note bb.Entry, call protocol.Approval) bool {
	if note.Kind == bb.KindToolCall {
		return true
	}
	for e := range h.tx.Children(note.Parent) {
		if e.Task == note.Task && protocol.IsAction(e) && e.Tags[0] == call.Key {
			return true
		}
	}
	return false
}

// addCallOfOther tells of another role's action, or of its wait for approval, if the task may see what
// that role writes. It gives the tool's name and how the call went, but no arguments and no result.
func (h *historyReader) addCallOfOther(e, next bb.Entry) {
	run, _ := h.tx.Run(e.Run)
	on, _ := h.tx.Entry(e.Parent)
	if !access.OpenTo(schedule.Audience(h.tx.Rules(run.Rules).Role(e.Author), on), h.reader.Role) {
		return
	}
	call := callOf(e)
	e.Title, e.Data, e.Tags = call.Tool+", by "+e.Author, nil, nil
	switch {
	case next.ID == 0:
		h.addUnsettled(e, call)
		return
	case next.Kind == bb.KindApproval: // which tells of it
		return
	case next.Kind != bb.KindToolResult || slices.Contains(next.Tags, protocol.TagReported):
		e.Text = "This call was started, and a person has looked into its outcome. It may have taken effect."
	case slices.Contains(next.Tags, protocol.TagFailed):
		e.Text = "This call failed."
	default:
		e.Text = "This call ran, and reported no error."
	}
	h.past = append(h.past, e)
}

// callOf is [protocol.CallIn], and takes a call that was started for one that may have run.
func callOf(e bb.Entry) protocol.Approval {
	call := protocol.CallIn(e)
	if e.Kind == bb.KindToolCall {
		call.MayHaveRun = "it was started"
	}
	return call
}

// addActionsOfOtherRuns adds what the other runs of a turn's goal did, but for what the run that stands for the turn
// shows as reused. An action still holds when its run has been replaced, or is a rerun that came to nothing.
func (h *historyReader) addActionsOfOtherRuns(shown bb.Run) {
	if shown.RerunOf == 0 && shown.LastRerun == 0 {
		return
	}
	last, _ := h.tx.Run(cmp.Or(shown.LastRerun, shown.ID))
	type action struct{ tool, arguments, result string }
	reusedByShown := map[action]int{}
	for i, id := range append([]bb.EntryID{shown.ID, last.ID}, last.Replaces...) {
		run, _ := h.tx.Run(id)
		if run.Actions == 0 || i > 0 && id == shown.ID {
			continue
		}
		for e := range h.newest(run) {
			if !protocol.IsAction(e) {
				continue
			}
			result := schedule.Step{Tx: h.tx}.ResultOf(e)
			a, reused := action{e.Text, plainjson.Canonical(e.Data), result.Text}, slices.Contains(e.Tags, protocol.TagReused)
			switch {
			case id == shown.ID && reused:
				reusedByShown[a]++
			case id == shown.ID || reused:
			case reusedByShown[a] > 0:
				reusedByShown[a]--
			default:
				h.addNote(result, bb.Entry{})
				h.addNote(e, result)
			}
		}
	}
}

// addActionsOfLaterTurns tells a turn that has been overtaken what its role has done meanwhile, though not why.
// A rerun is told nothing, or every later action would change its requests.
func (h *historyReader) addActionsOfLaterTurns() {
	if !h.run.Rested || h.run.RerunOf != 0 {
		return
	}
	for later := range h.tx.RunsAfter(h.run.Board, h.run.Scope, h.run.ID) {
		if later.Place() < h.run.ID {
			continue
		}
		for _, e := range (schedule.Step{Tx: h.tx}).ActionsOf(later) {
			if h.recalls(e) {
				e.Text, e.Data, e.Tags = h.outcomeOfLater(e), nil, []string{protocol.TagPending}
				h.pending = slices.Insert(h.pending, 0, e)
			}
		}
	}
}

func (h *historyReader) outcomeOfLater(call bb.Entry) string {
	switch result := (schedule.Step{Tx: h.tx}).ResultOf(call); {
	case protocol.Confirms(result):
		return "A later turn of this conversation has already made this call."
	case slices.Contains(result.Tags, protocol.TagReported):
		return "A later turn of this conversation started this call, and a person found this outcome: " + result.Text
	}
	return "A later turn of this conversation started this call, and its outcome is not known."
}
