package schedule

import (
	"cmp"
	"encoding/json"
	"fmt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const inPlaceOfRole = "from a person, who answered in the place of"

// replyAsResult ends an escalation or an approval with a person's words as the role's output.
func (r *run) replyAsResult(t bb.Task, ask bb.Ask, said bb.Entry) error {
	if ask.MayHaveRun != "" {
		return bb.ErrInvalid.With("the call of %s in task %s may have run; first give its outcome, or approve or refuse running it again", ask.Tool, t.ID)
	}
	output, err := r.checkInPlace(t, said)
	if err != nil {
		return err
	}
	r.noteInPlace(t, said)
	if ask.Reason == bb.AskEscalation {
		if t, err = r.reopenEscalated(t); err != nil {
			return err
		}
	}
	return r.completeInPlace(t, output, said.Author)
}

// checkInPlace holds a person's words to the role's schema, on which later roles and programs rely. What
// keeps a model in line, such as citations and a length, is not asked of a person.
func (r *run) checkInPlace(t bb.Task, said bb.Entry) (bb.Entry, error) {
	role := r.rules.Role(t.Role)
	role.Person = &bb.Contract{Schema: outputSchema(role)}
	if _, err := schemaOf(role); err != nil {
		return said, err
	}
	return r.checkContract(role, bb.Entry{Text: said.Text, Data: said.Data, Cites: said.Cites})
}

func outputSchema(role bb.Role) json.RawMessage {
	return cmp.Or(contractOf(role), role.Output, new(bb.Contract)).Schema
}

// noteInPlace records which ask the words answer, so that a rerun can keep them.
func (r *run) noteInPlace(t bb.Task, said bb.Entry) {
	said.Kind, said.Tags = bb.KindGuidance, []string{protocol.TagAsResult}
	r.keepGuidance(r.withWholeReason(t), said, inPlaceOfRole)
}

// withWholeReason adds its call's arguments to the reason of a task that waits for approval, to tell that ask from its others.
func (r *run) withWholeReason(t bb.Task) bb.Task {
	if t.State == bb.TaskWaiting {
		call, _ := r.pendingCall(t)
		t.Reason = "a call of " + protocol.CallTitle(call.Tool, call.Arguments)
	}
	return t
}

// completeInPlace is complete for one output that a person wrote, and signs.
func (r *run) completeInPlace(t bb.Task, output bb.Entry, author string) error {
	e, err := r.output(t, bb.Write{Entry: output})
	if err != nil {
		return err
	}
	e.Author, e.Task, e.Title = author, t.ID, fmt.Sprintf("(written by a person, in the place of %s)", t.Role)
	r.stamp(&e)
	r.add(&e)
	t.Agent, t.Outputs = author, []bb.EntryID{e.ID}
	r.done(t, []bb.Entry{e})
	return nil
}
