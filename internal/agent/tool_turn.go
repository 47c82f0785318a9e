package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/journal"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/transcript"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// An askedTurn is a reply that called tools, as the model gave it.
type askedTurn struct {
	Text  string         `json:"text,omitempty"`
	Calls []llm.ToolCall `json:"calls"`
	// Earlier is the task's newest note when the model's attempt began.
	Earlier bb.EntryID `json:"earlier,omitzero"`
}

// A toolCall is a call whose arguments are valid.
type toolCall struct {
	function
	arguments tools.Arguments
	identity  journal.Call
	key       string           // of its run
	saved     bb.EntryID       // an earlier run's result, which takes the place of running it
	step      *transcript.Step // what the model is shown of it
}

func newToolCall(f function, arguments tools.Arguments, step *transcript.Step) toolCall {
	t := f.tool
	if t == nil {
		t = &team.Tool{Name: team.BoardTool, Repeatable: true}
	}
	// Idempotency keys are made from these, so their form is part of a stored board.
	identity := journal.Call{Tool: fmt.Sprintf("%s %q", t.Name, f.own), Name: f.Name, Arguments: arguments.Canonical(), Repeatable: t.Repeatable, Approve: t.Approve}
	return toolCall{function: f, arguments: arguments, identity: identity, step: step}
}

// takeTurn answers the calls of one reply, and adds the turn to the transcript.
// Unless mayRun is set, it answers from the journal alone.
func (c *toolLoop) takeTurn(ctx context.Context, asked askedTurn, mayRun bool) error {
	c.asked = append(c.asked, asked)
	turn := transcript.Turn{Said: contextview.Defuse(asked.Text), Steps: make([]transcript.Step, len(asked.Calls))}
	var calls []toolCall
	for i, call := range asked.Calls {
		step := &turn.Steps[i]
		if f, arguments, err := resolve(call, c.functions); err != nil {
			call.Name, call.Arguments = tools.SafeName(call.Name, nil), "{}"
			step.Remark = view.Prompt("tool-refused", contextview.Quote(view.Clip(err.Error(), gate.MaxProblemBytes)))
		} else {
			call.Arguments = string(arguments.MapStrings(contextview.DefuseVerbatim).JSON())
			calls = append(calls, newToolCall(f, arguments, step))
			calls[len(calls)-1].identity.Cited = c.citedIn(ctx, arguments)
		}
		step.Call = call
	}
	for len(calls) > 0 {
		answered, err := c.answerNext(ctx, calls, asked.Earlier, mayRun)
		if err != nil {
			return err
		}
		calls = calls[answered:]
	}
	if len(c.asked)%c.role.RemindEvery == 0 {
		turn.After = view.Prompt("constraints", view.DataOf(c.role))
	}
	if len(c.asked) == c.role.Turns {
		turn.After = strings.TrimSpace(turn.After + "\n\n" + view.Prompt("tool-limit", nil))
	}
	c.transcript.Add(turn)
	return nil
}

// answerNext answers the first of the calls, and any that can run beside it. It returns how many that is.
func (c *toolLoop) answerNext(ctx context.Context, calls []toolCall, earlier bb.EntryID, mayRun bool) (int, error) {
	call := calls[0]
	switch ruling := c.journal.Rule(call.identity, earlier); {
	case ruling.Do == journal.Stop:
		call.step.Remark = view.Prompt("tool-stuck", journal.MaxWithoutProgress)
	case call.tool == nil:
		return 1, c.answerFromBoard(ctx, call)
	case ruling.Do == journal.Repeat:
		c.answerWith(call, ruling, "tool-repeated")
	case ruling.Do == journal.Reuse && ruling.Note.ID <= earlier:
		c.answerWith(call, ruling, "tool-reused")
	case ruling.Do == journal.Reuse, ruling.Do == journal.Refuse:
		c.answerWith(call, ruling, "")
	case !mayRun:
		call.step.Remark = view.Prompt("tool-skipped", nil)
	case ruling.Do == journal.Ask:
		call.key = ruling.Key
		return 0, c.askPerson(call, ruling)
	default:
		batch := c.batch(calls, earlier)
		results, err := c.run(ctx, batch...)
		for i, result := range results {
			c.answerWith(batch[i], journal.Ruling{Note: result}, "")
		}
		return len(batch), err
	}
	return 1, nil
}

// batch returns the calls that run now, with their keys: the first, and if that is repeatable, the
// repeatable ones that follow it. An action runs alone, so the calls around it keep their order.
func (c *toolLoop) batch(calls []toolCall, earlier bb.EntryID) (batch []toolCall) {
	for i, call := range calls {
		ruling := c.journal.Rule(call.identity, earlier)
		again := slices.ContainsFunc(batch, func(other toolCall) bool { return other.identity == call.identity })
		if i > 0 && (!batch[0].identity.Repeatable || !call.identity.Repeatable || call.tool == nil || ruling.Do != journal.Run || again) {
			break
		}
		call.key = ruling.Key
		batch = append(batch, call)
	}
	return batch
}

// answerWith shows the ruling's note as the call's result, after the named remark, if there is one.
func (c *toolLoop) answerWith(call toolCall, ruling journal.Ruling, remark string) {
	if remark != "" {
		call.step.Remark = view.Prompt(remark, map[string]bool{
			"Failed": slices.Contains(ruling.Note.Tags, protocol.TagFailed), "Repeatable": call.identity.Repeatable, "MayInsist": ruling.MayInsist,
		})
	}
	call.step.Excerpts = []transcript.Excerpt{{Entry: asResult(ruling.Note), Score: 1, Why: "tool result"}}
	c.journal.Record(call.identity, ruling, ruling.Note.Text)
	if call.tool == queryTool && slices.Contains(ruling.Note.Tags, tagOverGathered) {
		c.counting.computed = true
	}
}

// asResult words what a person said of a call so that it reads as the call's result.
func asResult(note bb.Entry) bb.Entry {
	switch {
	case note.Kind == bb.KindDecision:
		mayHaveRun := slices.Contains(note.Tags, protocol.TagUnknown)
		d, _ := protocol.DecisionIn(note)
		note.Text, note.Data = view.Prompt("tool-denied", map[string]any{
			"Said": note.Text, "MayHaveRun": mayHaveRun, "Pending": d.Pending != 0, "Expired": d.Expired,
			"Duplicate": d.Duplicate, "Unconfirmed": d.Unconfirmed,
		}), nil
	case slices.Contains(note.Tags, protocol.TagReported):
		note.Text = view.Prompt("tool-reported", note.Text)
	}
	return note
}

func (c *toolLoop) answerFromBoard(ctx context.Context, call toolCall) (err error) {
	if call.step.Excerpts, err = c.callBoard(ctx, call.function, call.arguments); len(call.step.Excerpts) == 0 {
		call.step.Remark = view.Prompt("tool-board-nothing", nil)
	}
	var found []bb.EntryID
	for _, x := range call.step.Excerpts {
		found = append(found, x.Entry.ID)
	}
	c.journal.Record(call.identity, journal.Ruling{}, fmt.Sprint(found))
	return err
}
