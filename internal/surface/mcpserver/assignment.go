package mcpserver

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
)

// assignment is a leased task as its assistant is shown it: what the role asks for,
// then the entry that woke it and whatever else the role would see.
func (c *call) assignment(h *hold) (string, error) {
	t, contract := h.Task, cmp.Or(h.Contract, &bb.Contract{})
	q := bb.Query{Guide: contract.Task, Kinds: contract.Sees, Limit: hitsFor(c.budget), NoHistory: contract.NoHistory}
	if contract.NoSearch {
		q.Limit = -1
	}
	m, err := c.board.Material(c.ctx, h.Fence, q)
	if err != nil {
		return "", err
	}
	run, err := c.board.Run(c.ctx, t.Run)
	if err != nil {
		return "", err
	}
	rules, err := c.board.Rules(c.ctx, run.Rules)
	if err != nil {
		return "", err
	}
	role := rules.Role(t.Role)
	c.mu.Lock()
	h.inputs, h.many = m.Inputs, role.Many > 0
	c.mu.Unlock()

	left := min(c.options.Hold, rules.Limits.Time-run.Worked).Round(time.Second)
	text := fmt.Sprintf("Lease %s is yours for %s: role %s in run %s, on entry %s. End it with complete.\n",
		h.name, left, brief(t.Role, 20), t.Run, t.Entry)
	if t.Reason != "" {
		text += "An earlier attempt ended with: " + brief(t.Reason, c.budget/12) + "\n"
	}
	asked := contextview.Defuse(fill("contract", struct {
		*bb.Contract
		Writes string
		Many   int
	}{contract, role.Writes, role.Many}))
	if shown := clip(asked, c.room(text)/2); shown != asked {
		asked = shown + "\nThe instructions were cut. For all of them, call lease with this lease and a larger budget."
	}
	text += asked + "\n"

	for _, e := range slices.Backward(m.History) {
		m.Hits = append(m.Hits, bb.Hit{Entry: e})
	}
	shown, err := sources(slices.Concat([]bb.Entry{h.Entry}, m.Playbooks, m.Pinned, m.Inputs), m.Hits, c.room(text))
	return text + shown, err
}
