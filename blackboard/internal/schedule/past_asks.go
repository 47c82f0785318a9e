package schedule

import (
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A task records how each of its asks ended, so that whoever replies too late is told what became of the
// one that they read. Of an ask with no record, nothing is said but how its task stands.

// maxPastAsks bounds a task's record.
const maxPastAsks = 20

// The values of [bb.PastAsk.End].
const (
	endApproved  = "approved"
	endRefused   = "refused"
	endReported  = "reported"
	endAnswered  = "answered"
	endInPlace   = "as_result"
	endGuided    = "guided"
	endDismissed = "dismissed"
	endExpired   = "expired"
	endCancelled = "cancelled"
	endRestarted = "restarted"
)

// OpenAsk returns the ask that a reply with the token would answer. Zero stands for whatever the task asks.
// If there is none, the error is a conflict that says what became of it.
func (s Step) OpenAsk(id bb.TaskID, token uint64) (bb.Ask, error) {
	t, found := s.Tx.Task(id)
	if !found {
		return bb.Ask{}, bb.ErrNotFound.With("there is no task %s; see what waits with: coordinator inbox", id)
	}
	if _, found := s.Tx.Run(t.Run); !found || s.Tx.BeingPruned(bb.Entry{Run: t.Run}) {
		return bb.Ask{}, bb.ErrNotFound.With("run %s is being pruned", t.Run)
	}
	ask, closed := s.Ask(t)
	isLatest := token == 0 || token == ask.Token || token%tokenSpan == t.Token
	switch {
	case closed != nil || !isLatest:
	case s.isOverdue(t):
		return bb.Ask{}, bb.ErrConflict.With("the deadline of task %s has passed", t.ID)
	case token != 0 && token != ask.Token:
		return bb.Ask{}, bb.ErrConflict.With("what other turns have done of this same call has changed since task %s was read; read it again in the inbox", t.ID)
	default:
		return ask, nil
	}

	past, found := pastAsk(t, token)
	switch {
	case !found && closed != nil:
		return bb.Ask{}, closed
	case !found:
		return bb.Ask{}, bb.ErrConflict.With("task %s now asks something else", t.ID)
	case closed == nil:
		return bb.Ask{}, bb.ErrConflict.With("%s; the task now asks something else", s.tell(t, past))
	case past.Token == t.Token && t.State == bb.TaskCancelled && past.End == endCancelled:
		return bb.Ask{}, bb.ErrConflict.With("%s%s", s.tell(t, past), s.whyCancelled(t))
	case past.Token == t.Token && t.Dismissed:
		return bb.Ask{}, bb.ErrConflict.With("%s", s.tell(t, past))
	}
	return bb.Ask{}, bb.ErrConflict.With("%s; the task is now %s", s.tell(t, past), t.State)
}

// pastAsk finds the record of the ask with a token or, given zero, of the task's latest.
func pastAsk(t bb.Task, token uint64) (bb.PastAsk, bool) {
	if token == 0 && t.State == bb.TaskEscalated { // an escalation that closed with its run has no record
		token = t.Token
	}
	for _, past := range slices.Backward(t.PastAsks) {
		if token == 0 || past.Token == token%tokenSpan {
			return past, true
		}
	}
	return bb.PastAsk{}, false
}

// ending starts the record of what a task asks now.
func (s Step) ending(t bb.Task, end string) bb.PastAsk {
	past := bb.PastAsk{Token: t.Token, End: end}
	if t.State == bb.TaskWaiting || t.OutcomeUnknown() {
		_, note := s.pendingCall(t)
		past.Call = note.ID
	}
	return past
}

// record adds to a task's past asks, in the place of any with the same token. The caller must store the task.
func record(t *bb.Task, past bb.PastAsk) {
	all := append(slices.DeleteFunc(slices.Clone(t.PastAsks), func(p bb.PastAsk) bool { return p.Token == past.Token }), past)
	t.PastAsks = all[max(len(all)-maxPastAsks, 0):]
}

// recordUnanswered records the end of whatever the task asks. A call that may have run is asked about until a person replies.
func (s Step) recordUnanswered(t *bb.Task, end string) {
	if t.Action == 0 && (t.State == bb.TaskWaiting || t.State == bb.TaskEscalated && !t.Dismissed) {
		record(t, s.ending(*t, end))
	}
}

// tell says how an ask ended. It quotes nothing that a person typed.
func (s Step) tell(t bb.Task, past bb.PastAsk) string {
	note, _ := s.Tx.Entry(past.Call)
	asked := protocol.CallIn(note)
	call, about := "a call", ""
	if asked.Tool != "" {
		call = "the call " + strings.TrimSpace(protocol.CallTitle(asked.Tool, asked.Arguments))
		about = " about " + call
	}
	switch past.End {
	case endApproved:
		return fmt.Sprintf("%s approved %s in task %s%s", past.By, call, t.ID, s.progressOf(t, note.ID, asked.Key))
	case endRefused:
		if asked.MayHaveRun != "" || note.Kind == bb.KindToolCall {
			return fmt.Sprintf("%s refused to repeat %s in task %s, which may have run already", past.By, call, t.ID)
		}
		return fmt.Sprintf("%s refused %s in task %s", past.By, call, t.ID)
	case endReported:
		return fmt.Sprintf("%s gave the outcome of %s in task %s", past.By, call, t.ID)
	case endAnswered:
		return fmt.Sprintf("%s answered task %s", past.By, t.ID)
	case endInPlace:
		if past.Call != 0 {
			return fmt.Sprintf("%s answered task %s in the place of role %s, without approving %s", past.By, t.ID, t.Role, call)
		}
		return fmt.Sprintf("%s answered task %s in the place of role %s", past.By, t.ID, t.Role)
	case endGuided:
		return fmt.Sprintf("%s replied to the escalation of task %s", past.By, t.ID)
	case endDismissed:
		return fmt.Sprintf("%s dismissed the escalation of task %s", past.By, t.ID)
	case endExpired:
		if past.Call != 0 {
			return fmt.Sprintf("the deadline of task %s passed, so %s was refused", t.ID, call)
		}
		return fmt.Sprintf("the deadline of task %s passed before anybody answered", t.ID)
	case endCancelled:
		return fmt.Sprintf("task %s was cancelled before anybody answered%s", t.ID, about)
	}
	return fmt.Sprintf("task %s was started again before anybody answered%s", t.ID, about)
}

// progressOf says how far a call has got since it was asked about, if the task's journal shows that. A worker
// of an external role keeps no journal, so a call with no notes may have run all the same.
func (s Step) progressOf(t bb.Task, asked bb.EntryID, key string) (progress string) {
	for e := range s.Tx.Children(t.Entry) {
		switch {
		case e.ID <= asked || e.Task != t.ID || !e.System || len(e.Tags) == 0 || e.Tags[0] != key || slices.Contains(e.Tags, protocol.TagReused):
		case e.Kind == bb.KindToolCall:
			progress = ", and the call was started"
		case progress != "" && protocol.Confirms(e):
			return ", and the call has run"
		case slices.Contains(e.Tags, protocol.TagNotStarted):
			progress = ""
		}
	}
	return progress
}

// whyCancelled gives the cause in words that any caller may read. The task's own reason may have the board's spend.
func (s Step) whyCancelled(t bb.Task) string {
	if cutOff(t) {
		return ": its run stopped at a limit"
	}
	run, _ := s.Tx.Run(t.Run)
	if why := s.whyClosed(t, run); why != "" {
		return ": " + why
	}
	return ""
}
