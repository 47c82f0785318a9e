package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/journal"
	"github.com/chilpan/chilpan/internal/agent/transcript"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// needsPerson ends an attempt at a call that a person must decide on.
type needsPerson struct{ call protocol.Approval }

func (p needsPerson) Error() string { return "the call of " + p.call.Tool + " waits for a person" }

// askPerson returns the error that puts a call in the inbox, with the turns that led to it.
func (c *toolLoop) askPerson(call toolCall, why journal.Ruling) error {
	approval := protocol.Approval{Key: call.key, Tool: call.Name, Arguments: call.arguments.JSON(), MayHaveRun: why.MayHaveRun, InDoubt: why.InDoubt}
	approval.Saved = why.MayHaveRun == "" && c.journal.Saved(call.identity) != 0
	if call.tool != nil {
		approval.Deadline = call.tool.Deadline
	}
	if len(c.asked) > 0 {
		approval.Resume, _ = json.Marshal(c.asked) // only strings and ids
	}
	return needsPerson{approval}
}

// orAskPerson turns a [needsPerson] error into the outcome that makes the task wait.
func orAskPerson(outcome protocol.Outcome, err error) (protocol.Outcome, error) {
	if p, ok := errors.AsType[needsPerson](err); ok {
		return protocol.Outcome{Approval: &p.call}, nil
	}
	return outcome, err
}

// resume carries on from the task's earlier attempts, without asking the model. So a call
// that runs now is the very one that a person saw, and the model learns of all that were made.
func (c *toolLoop) resume(ctx context.Context) error {
	if c.lease.Task.Token == 1 { // the first lease has nothing to resume
		return nil
	}
	r, err := c.search(ctx, protocol.InputsOnly)
	if err != nil {
		return fmt.Errorf("read the task's journal: %w", err)
	}
	c.candidates, c.journal = r, journal.New(c.lease, r.Material)
	for _, started := range c.journal.OpenActions() {
		if err := c.settle(ctx, started); err != nil {
			return err
		}
	}
	turns, savedIn := savedTurns(r.Journal)
	for i, turn := range turns {
		if err := c.takeTurn(ctx, turn, i == len(turns)-1); err != nil {
			return err
		}
	}
	// If an attempt has gone further since then, those turns are not the whole story.
	if slices.ContainsFunc(c.journal.Earlier(), func(e bb.Entry) bool { return e.ID > savedIn }) {
		c.journal.Restart()
		c.startTurns()
	}
	earlier := c.journal.Earlier()
	for i, note := range earlier {
		earlier[i] = asResult(note)
	}
	c.transcript.SetEarlier(earlier)
	return nil
}

// settle deals with an action whose outcome is unknown, before the model can answer without it.
// It runs again if a person has said so, and goes to the inbox if nobody has been asked.
func (c *toolLoop) settle(ctx context.Context, started bb.Entry) error {
	f, arguments, err := resolve(llm.ToolCall{Name: started.Text, Arguments: string(started.Data)}, c.functions)
	call := newToolCall(f, arguments, new(transcript.Step))
	if err == nil && call.identity.Repeatable {
		return nil
	}
	call.key = started.Tags[0]
	switch ruling := c.journal.RuleOnOpen(started); {
	case ruling.Do == journal.Refuse:
		return nil
	case ruling.Do == journal.Ask:
		return needsPerson{protocol.Approval{Key: call.key, Tool: started.Text, Arguments: started.Data, MayHaveRun: ruling.MayHaveRun}}
	case err != nil:
		return gate.Final{Err: fmt.Errorf("the call of %s cannot run again, since the team file has changed: %w", started.Text, err)}
	}
	_, err = c.run(ctx, call)
	return err
}

// savedTurns returns the turns that led to the last call that went to the inbox with any, and the note that has them.
func savedTurns(notes []bb.Entry) (turns []askedTurn, in bb.EntryID) {
	for _, e := range slices.Backward(notes) {
		var call protocol.Approval
		if (e.Kind == bb.KindApproval || e.Kind == bb.KindDecision) && json.Unmarshal(e.Data, &call) == nil && json.Unmarshal(call.Resume, &turns) == nil {
			return turns, e.ID
		}
	}
	return nil, 0
}
