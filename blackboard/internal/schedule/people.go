package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxQuestionRunes is how much of an escalation the title of its guidance repeats.
const maxQuestionRunes = 200

// notes returns the current system entries of a task, oldest first.
func (s Step) notes(t bb.Task) []bb.Entry {
	return slices.DeleteFunc(slices.Collect(s.Tx.Children(t.Entry)), func(e bb.Entry) bool {
		return e.Task != t.ID || !e.System || !e.Current()
	})
}

// Ask returns what a task needs of a person, short of its inputs, or else says why it needs nothing.
func (s Step) Ask(t bb.Task) (bb.Ask, error) {
	run, _ := s.Tx.Run(t.Run)
	role := s.Tx.Rules(run.Rules).Role(t.Role)
	ask := bb.Ask{ID: t.ID, Board: t.Board, Run: t.Run, Role: t.Role, Text: t.Reason, Token: t.Token, Deadline: t.Deadline}
	ask.Entry, _ = s.Tx.Entry(t.Entry)
	var why string
	switch {
	case t.State == bb.TaskWaiting && role.Person != nil:
		ask.Reason, ask.Since, ask.Text = bb.AskPerson, t.Started, cmp.Or(role.Person.Task, "Write the "+role.Writes+".")
	case t.State == bb.TaskWaiting, t.OutcomeUnknown():
		s.describeCall(&ask, t)
	case t.State != bb.TaskEscalated:
		why = "it is " + string(t.State)
	default:
		ask.Reason, ask.Since, why = bb.AskEscalation, t.Finished, s.whyClosed(t, run)
		if why != "" && !t.Dismissed {
			why += ", and nobody had answered its escalation"
		}
	}
	if why != "" {
		return bb.Ask{}, bb.ErrConflict.With("task %s waits for no reply: %s", t.ID, why)
	}
	if role.Person != nil {
		ask.Writes, ask.Schema = role.Writes, role.Person.Schema
	}
	if ask.Reason == bb.AskEscalation || ask.Reason == bb.AskApproval {
		ask.OutputSchema = outputSchema(role)
	}
	return ask, nil
}

// whyClosed says why an escalated task is not in the inbox. It is empty if it is.
func (s Step) whyClosed(t bb.Task, run bb.Run) string {
	first, _ := s.Tx.Entry(t.Run)
	switch on, _ := s.Tx.Entry(t.Entry); {
	case t.Dismissed:
		return "its escalation was dismissed"
	case run.LastRerun != 0:
		return "its run has been rerun as " + run.LastRerun.String()
	case run.State == bb.RunCancelled:
		return "its run was cancelled"
	case on.Retracted || first.Retracted:
		return "what it worked on was retracted"
	}
	return ""
}

// Reply answers what one task asks.
func (s Step) Reply(reply bb.Reply) error {
	ask, err := s.OpenAsk(reply.Task, reply.Token)
	if err != nil {
		return err
	}
	said := bb.Entry{Kind: bb.KindGuidance, Text: strings.TrimSpace(reply.Text), Author: cmp.Or(reply.Author, protocol.DefaultAuthor)}
	if string(reply.Data) != "null" {
		said.Data = reply.Data
	}
	if err := said.Validate(); err != nil {
		return err
	}

	t, _ := s.Tx.Task(ask.ID)
	r, past := s.run(t.Run), s.ending(t, "")
	if past.End, err = r.reply(t, ask, said, reply); err != nil {
		return err
	}
	past.By = said.Author
	t, _ = s.Tx.Task(t.ID)
	record(&t, past)
	s.Tx.PutTask(t)
	r.save()
	return nil
}

// reply acts on what a person said, and returns how that ends the ask.
func (r *run) reply(t bb.Task, ask bb.Ask, said bb.Entry, reply bb.Reply) (end string, _ error) {
	switch {
	case reply.AsResult && (reply.Approve != nil || said.Content() == ""):
		return "", bb.ErrInvalid.With("a reply in the role's place needs a text or data, and neither approves nor refuses")
	case reply.AsResult && ask.Reason != bb.AskPerson:
		return endInPlace, r.replyAsResult(t, ask, said)
	case ask.Tool != "" && reply.Approve == nil:
		return endReported, r.decide(t, ask, said, nil)
	case ask.Tool != "" && *reply.Approve:
		return endApproved, r.decide(t, ask, said, reply.Approve)
	case ask.Tool != "":
		return endRefused, r.decide(t, ask, said, reply.Approve)
	case ask.Reason == bb.AskEscalation && reply.Approve != nil && !*reply.Approve:
		t.Dismissed = true
		r.Tx.PutTask(t)
		if said.Content() != "" {
			r.keepGuidance(t, said, "from a person, who dismissed")
		}
		return endDismissed, nil
	case reply.Approve != nil:
		return "", bb.ErrInvalid.With("task %s asks for an answer, not an approval", t.ID)
	case said.Content() == "":
		return "", bb.ErrInvalid.With("the reply to task %s needs a text or data", t.ID)
	case ask.Reason == bb.AskPerson:
		return endAnswered, r.answer(t, said)
	case r.rules.Role(t.Role).Person != nil: // It escalated at its deadline, and here is the answer after all.
		return endAnswered, r.answerLate(t, said)
	}
	return endGuided, r.guide(t, said)
}

// answer completes the task of a person's role. The person stands in the task as its agent.
func (r *run) answer(t bb.Task, said bb.Entry) error {
	output, err := r.checkContract(r.rules.Role(t.Role), bb.Entry{Text: said.Text, Data: said.Data, Cites: said.Cites})
	if err != nil {
		return err
	}
	t.Agent, t.Attempts = said.Author, 1
	return r.complete(t, []bb.Write{{Entry: output}})
}

// answerLate is answer for a task that has escalated.
func (r *run) answerLate(t bb.Task, said bb.Entry) error {
	t, err := r.reopenEscalated(t)
	if err != nil {
		return err
	}
	return r.answer(t, said)
}

// guide retries an escalated task, with what the person said among its inputs.
func (r *run) guide(t bb.Task, said bb.Entry) error {
	r.keepGuidance(t, said, inReplyTo)
	_, err := r.reopenEscalated(t)
	return err
}

// reopenEscalated returns the task as it is once its run has been reopened for it.
func (r *run) reopenEscalated(t bb.Task) (bb.Task, error) {
	if r.State == bb.RunLimit {
		return t, bb.ErrConflict.With("run %s %s; raise the limit, retry the run, and then reply", r.ID, r.Reason)
	}
	err := r.reopen([]bb.Task{t}, map[bb.EntryID]bool{})
	t, _ = r.Tx.Task(t.ID)
	return t, err
}

// keepGuidance stores what a person said of an escalation, for the role that escalated.
func (r *run) keepGuidance(t bb.Task, said bb.Entry, how string) {
	said.Title, said.VisibleTo = guidanceTitle(how, t), []string{t.Role}
	r.remark(t, said)
}

const inReplyTo = "from a person, in reply to"

func guidanceTitle(how string, t bb.Task) string {
	return fmt.Sprintf("%s: %.*s", how, maxQuestionRunes, oneLine(t.Reason))
}
