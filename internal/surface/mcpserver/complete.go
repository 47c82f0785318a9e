package mcpserver

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// An ending is how an assistant says that its task went.
type ending string

const (
	done      = "done"
	failed    = "failed"
	escalated = "escalated"
	released  = "released"
)

type completeArgs struct {
	Lease   string `json:"lease" jsonschema:"as lease gave it, such as t9.1"`
	Outcome ending `json:"outcome,omitempty" jsonschema:"default done"`
	output
	Entries []output `json:"entries,omitempty" jsonschema:"in place of text, for a task that asks for several results"`
}

func (c *call) complete(in completeArgs) (string, error) {
	a, err := c.assigned(in.Lease)
	if err != nil {
		return "", err
	}
	_, rules, err := c.runOf(a)
	if err != nil {
		return "", err
	}
	outcome, err := in.outcome(rules.Role(a.Task.Role).Many > 0)
	if err == nil {
		err = c.board.Finish(c.ctx, a.Fence, outcome)
	}
	switch {
	case errors.Is(err, bb.ErrLeaseLost):
		return "", fmt.Errorf("%w. Nothing was stored; post what you found so that it is not lost", err)
	case err != nil:
		return "", fmt.Errorf("the lease is still yours, so call complete again: %w", err)
	}
	a.drop()

	t, err := c.board.Task(c.ctx, a.Task.ID)
	run, runErr := c.board.Run(c.ctx, a.Task.Run)
	if err = cmp.Or(err, runErr, c.workLocally(run)); err != nil {
		return "", fmt.Errorf("the outcome is stored, but its run cannot be read: %w", err)
	}
	text := fmt.Sprintf("Task %s is %s. Run %s is %s.", t.ID, t.State, run.ID, standing(run))
	if len(t.Outputs) > 0 {
		text += fmt.Sprintf(" Stored: %s.", brief(strings.Trim(fmt.Sprint(t.Outputs), "[]"), c.room(text)))
	}
	return text, nil
}

func (in completeArgs) outcome(many bool) (o protocol.Outcome, _ error) {
	reason := strings.TrimSpace(in.Text)
	switch {
	case in.Outcome == released:
		return protocol.Outcome{Release: true}, nil
	case (in.Outcome == failed || in.Outcome == escalated) && reason == "":
		return o, bb.ErrInvalid.With("give the reason in text")
	case in.Outcome == failed:
		return protocol.Outcome{Error: reason}, nil
	case in.Outcome == escalated:
		return protocol.Outcome{Cannot: reason}, nil
	case len(in.Entries) > 0 && (reason != "" || in.Data != nil):
		return o, bb.ErrInvalid.With("give either text and data, or entries")
	case len(in.Entries) > 1 && !many:
		return o, bb.ErrInvalid.With("this task has one result; give it in text")
	case in.Entries == nil || len(in.Entries) == 0 && !many || reason != "" || in.Data != nil:
		in.Entries = []output{in.output}
	}
	for _, entry := range in.Entries {
		o.Entries = append(o.Entries, entry.write())
	}
	return o, nil
}
