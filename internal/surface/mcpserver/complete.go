package mcpserver

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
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
	h, err := c.held(in.Lease)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	many := h.many
	c.mu.Unlock()
	outcome, err := c.outcome(in, many)
	if err == nil {
		err = c.board.Finish(c.ctx, h.Fence, outcome)
	}
	switch {
	case errors.Is(err, bb.ErrLeaseLost):
		return "", fmt.Errorf("%w. Nothing was stored; post what you found so that it is not lost", err)
	case err != nil:
		return "", fmt.Errorf("the lease is still yours, so call complete again: %w", err)
	}
	h.drop()

	t, err := c.board.Task(c.ctx, h.Task.ID)
	run, runErr := c.board.Run(c.ctx, h.Task.Run)
	if err = cmp.Or(err, runErr, c.takeUp(run)); err != nil {
		return "", fmt.Errorf("the outcome is stored, but its run cannot be read: %w", err)
	}
	text := fmt.Sprintf("Task %s is %s. Run %s is %s.", t.ID, t.State, run.ID, standing(run))
	if len(t.Outputs) > 0 {
		text += fmt.Sprintf(" Stored: %s.", brief(strings.Trim(fmt.Sprint(t.Outputs), "[]"), c.room(text)))
	}
	return text, nil
}

func (c *call) outcome(in completeArgs, many bool) (o bb.Outcome, _ error) {
	reason := strings.TrimSpace(in.Text)
	switch {
	case in.Outcome == released:
		return bb.Outcome{Release: true}, nil
	case (in.Outcome == failed || in.Outcome == escalated) && reason == "":
		return o, bb.ErrInvalid.With("give the reason in text")
	case in.Outcome == failed:
		return bb.Outcome{Error: reason}, nil
	case in.Outcome == escalated:
		return bb.Outcome{Cannot: reason}, nil
	case len(in.Entries) > 0 && (reason != "" || in.Data != nil):
		return o, bb.ErrInvalid.With("give either text and data, or entries")
	case len(in.Entries) > 1 && !many:
		return o, bb.ErrInvalid.With("this task has one result; give it in text")
	case in.Entries == nil || len(in.Entries) == 0 && !many || reason != "" || in.Data != nil:
		in.Entries = []output{in.output}
	}
	for _, entry := range in.Entries {
		w, err := c.write(entry)
		if err != nil {
			return o, err
		}
		o.Entries = append(o.Entries, w)
	}
	return o, nil
}
