package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// choiceWords are what a person types when they mean to approve or refuse. Alone, none is taken as an outcome.
var choiceWords = []string{"y", "yes", "n", "no", "ok", "approve", "refuse", "retry", "run again"}

// trackAction follows a leased task's journal, so that the task knows of an action that is under way.
// Actions run one at a time, with no other call beside them.
func trackAction(t *bb.Task, note bb.Entry) {
	switch {
	case note.Kind == bb.KindToolResult:
		t.Action, t.Pending = 0, ""
	case protocol.IsAction(note) && !slices.Contains(note.Tags, protocol.TagReused): // or the tool does not run
		t.Action = note.ID
	}
}

// park makes a leased task wait for a decision on a tool call.
func (r *run) park(t bb.Task, call protocol.Approval) error {
	if call.Key == "" || call.Tool == "" {
		return bb.ErrInvalid.With("an approval needs a key and the name of its tool")
	}
	isNew := call.MayHaveRun == "" && !call.Saved
	if isNew {
		if same, unseen := r.sameActions(t, call); unseen {
			call.MayHaveRun = ranElsewhere(same[0])
		}
	}
	data, _ := plainjson.Marshal(call) // it came from JSON
	e := bb.Entry{Kind: bb.KindApproval, Title: call.Tool, Data: data, Author: t.Role, VisibleTo: []string{t.Role}}
	if err := e.Validate(); err != nil {
		return err
	}
	t.Pending = r.callDigest(t, call)
	if isNew && r.refuseIfPending(t, call) {
		return nil
	}
	r.remark(t, e)
	t.Attempts--
	if call.MayHaveRun != "" { // only a person can find out
		call.Deadline = 0
	}
	r.waitForPerson(&t, waitsFor(call), call.Deadline)
	return nil
}

// parkAction makes a task wait for a person because its lease has ended during an action.
func (r *run) parkAction(t bb.Task, cause string) {
	t.Attempts--
	r.move(&t, bb.TaskWaiting, r.actionReason(t, cause))
}

// actionReason is the reason of a task whose action has no outcome. pendingCall reads the cause back from it.
func (s Step) actionReason(t bb.Task, cause string) string {
	call, _ := s.pendingCall(t)
	call.MayHaveRun = cause
	return waitsFor(call)
}

// revivedReason is the reason of a task that is started afresh: none, unless its action has no outcome.
func (s Step) revivedReason(t bb.Task) string {
	switch {
	case t.Action == 0:
		return ""
	case t.State == bb.TaskLeased:
		return s.actionReason(t, "a retry started the task again during the call")
	}
	call, _ := s.pendingCall(t)
	return waitsFor(call)
}

func waitsFor(call protocol.Approval) string {
	if call.MayHaveRun == "" {
		return "needs approval to call " + call.Tool
	}
	return unknownOutcome(call.Tool) + call.MayHaveRun
}

func unknownOutcome(tool string) string {
	return fmt.Sprintf("the outcome of its call of %s is unknown: ", tool)
}

// pendingCall returns the call that a task asks a person about, and the note that has it.
func (s Step) pendingCall(t bb.Task) (call protocol.Approval, note bb.Entry) {
	if note, found := s.Tx.Entry(t.Action); found {
		cause := strings.TrimPrefix(t.Reason, unknownOutcome(note.Text))
		if t.State == bb.TaskCancelled {
			cause = "no answer had come when the task ended: " + t.Reason
		}
		call = protocol.CallIn(note)
		call.MayHaveRun = cause
		return call, note
	}
	for _, e := range s.notes(t) {
		if e.Kind == bb.KindApproval {
			note = e
		}
	}
	return protocol.CallIn(note), note
}

// describeCall fills in the ask of a task that has a pending call.
func (s Step) describeCall(ask *bb.Ask, t bb.Task) {
	call, note := s.pendingCall(t)
	ask.Reason, ask.Since, ask.Text, ask.Stopped = bb.AskApproval, note.Time, waitsFor(call), t.State == bb.TaskCancelled
	ask.Tool, ask.Arguments, ask.Key, ask.MayHaveRun = call.Tool, call.Arguments, call.Key, call.MayHaveRun
	if r := s.run(t.Run); r != nil && !call.Saved {
		r.nameSameAction(ask, t, call)
	}
	if call.MayHaveRun != "" {
		ask.Reason = bb.AskUnknown
	} else if note.ID <= s.Tx.Restored() {
		ask.MayHaveRun, ask.Deadline = protocol.AfterRestore, time.Time{}
	}
}

// decide puts a person's decision on a call, or the outcome that they give, in the task's
// journal. A task that was waiting is offered again.
func (r *run) decide(t bb.Task, ask bb.Ask, said bb.Entry, approve *bool) error {
	_, note := r.pendingCall(t)
	said.Cites, said.VisibleTo = []bb.EntryID{note.ID}, []string{t.Role}
	switch {
	case approve == nil && ask.MayHaveRun == "":
		return bb.ErrInvalid.With("task %s asks whether it may call %s; approve or refuse that", t.ID, ask.Tool)
	case approve == nil && said.Content() == "":
		return bb.ErrInvalid.With("task %s asks what came of its call of %s; give the outcome as text, approve running it again, or refuse that", t.ID, ask.Tool)
	case approve == nil && len(said.Data) == 0 && slices.Contains(choiceWords, strings.ToLower(strings.TrimRight(said.Text, ".!"))):
		return bb.ErrInvalid.With("%q would be recorded as what the call of %s returned; say what happened in a sentence, or approve or refuse running it again", said.Text, ask.Tool)
	case approve == nil:
		said.Kind, said.Title, said.Tags = bb.KindToolResult, protocol.CallTitle(ask.Tool, ask.Arguments), []string{ask.Key, protocol.TagReported}
	case len(said.Data) > 0:
		return bb.ErrInvalid.With("a decision takes no data; to have other arguments, refuse the call and say which")
	case *approve && ask.Stopped:
		return bb.ErrInvalid.With("task %s was cancelled, so it runs nothing again; give the call's outcome as text, or refuse", t.ID)
	default:
		said.Kind, said.Title = bb.KindDecision, ask.Tool
		d := protocol.Decision{Key: ask.Key, Approved: *approve, Duplicate: ask.RanBefore != 0, Unconfirmed: ask.RanBeforeUnconfirmed}
		said.Data, _ = plainjson.Marshal(d) // plain fields
	}
	if err := said.Validate(); err != nil {
		return err
	}
	r.remark(t, said)
	if approve == nil || !*approve {
		t.Pending = ""
	}
	if t.Action = 0; t.State == bb.TaskWaiting {
		r.offer(&t)
		return nil
	}
	if !ask.Stopped {
		t.Reason = "" // it is a gather, and waits again
	}
	r.Tx.PutTask(t)
	return nil
}
