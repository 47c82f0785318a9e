package roles

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	maxRepairs      = 2
	maxProblemBytes = 400
)

// insist sends a call, and sends it back with the problem while its reply is
// rejected, a bounded number of times.
func (j *job) insist(ctx context.Context, c call) error {
	err := j.send(ctx, c)
	for range c.repairs {
		rejected, ok := errors.AsType[*rejection](err)
		if !ok || rejected.last {
			return err
		}
		err = j.send(ctx, j.repair(c, rejected))
	}
	if _, ok := errors.AsType[*rejection](err); ok {
		return fmt.Errorf("the reply was still not valid after %d repairs: %w", c.repairs, err)
	}
	return err
}

// repair returns the call that asks for a better reply. The model is shown its
// last one if there is room beside all that the view must hold.
func (j *job) repair(c call, r *rejection) call {
	complaint := prompt("repair", contextview.Quote(clip(r.problem, maxProblemBytes)))
	c.purpose = "repair"
	if r.reply != "" {
		echo := c
		reply, _ := contextview.Cut(contextview.Defuse(r.reply), c.view.Reply, c.endpoint.client.Counter())
		echo.turns = append(slices.Clip(c.turns), llm.Message{Role: "assistant", Content: reply}, llm.Message{Role: "user", Content: complaint})
		sized := echo
		j.condensed.standIn(&sized)
		if _, err := sized.fit(); err == nil {
			return echo
		}
	}
	c.view.Output += "\n" + complaint
	return c
}

// clip shortens text to about limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
