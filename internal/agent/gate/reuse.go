package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// An Archive is the part of the client that finds the calls of earlier runs, and records their reuse.
type Archive interface {
	Reusable(ctx context.Context, f protocol.Fence, fingerprint string) (*bb.Receipt, error)
	Reuse(context.Context, protocol.Fence, bb.Receipt) (bb.CallID, error)
}

// Earlier answers the calls of a rerun's task from those of earlier runs.
//
// What an agent has learned of a server shapes its requests, and differs from one agent to the next. So a call is
// first fitted to the limits of the earlier call in its place. Once one has had to be sent, the agent's own count too.
type Earlier struct {
	Board Archive
	Fence protocol.Fence
	Calls []bb.Receipt // as in [protocol.Precedent], those still to come; it changes the slice

	sent bool
}

// next returns the first of the calls to come that went to an endpoint.
func (e *Earlier) next(to *Endpoint) (bb.Receipt, int) {
	i := slices.IndexFunc(e.Calls, func(c bb.Receipt) bool { return c.Model == to.Name && c.Endpoint == to.digest })
	if i < 0 {
		return bb.Receipt{}, i
	}
	return e.Calls[i], i
}

// limits may be called on nil, which leaves the agent's own.
func (e *Earlier) limits(to *Endpoint, own Limits) Limits {
	if e == nil {
		return own
	}
	switch was, i := e.next(to); {
	case i < 0 || was.Scale == 0: // or its receipt has been pruned
		return own
	case e.sent:
		own.Scale = max(own.Scale, was.Scale)
		return own
	default:
		return LimitsOf(was)
	}
}

// LimitsOf returns those that a recorded call was fitted to.
func LimitsOf(r bb.Receipt) Limits {
	return Limits{Scale: max(r.Scale, 1), Window: r.Window, Allowance: r.Reserved.Reasoning, Adaptations: r.Adaptations}
}

// pass drops the calls to come up to the one that had a fingerprint, or else the next to the endpoint.
func (e *Earlier) pass(to *Endpoint, fingerprint string) {
	i := slices.IndexFunc(e.Calls, func(c bb.Receipt) bool { return c.Fingerprint == fingerprint })
	if i >= 0 {
		e.Calls = e.Calls[i+1:]
	} else if _, i = e.next(to); i >= 0 && i < len(e.Calls)-1 { // the last is the best guess for any further call
		copy(e.Calls[1:], e.Calls[:i]) // those before it, since a gather may have a great many after it
		e.Calls = e.Calls[1:]
	}
}

// sendUnlessReused answers a call from an earlier one with the same fingerprint, and sends it if there is none.
func (g *Gate) sendUnlessReused(ctx context.Context, c Call) error {
	e := g.Earlier
	receipt, reused, err := g.reuse(ctx, c)
	if !reused {
		e.sent = true
		g.refreshAll()
		err = g.deliver(ctx, c)
	}
	e.pass(c.Model.Endpoint, receipt.Fingerprint)
	g.refreshAll()
	return err
}

// reuse reports true if the call needs no sending: it was answered and judged, or failed before it could be.
func (g *Gate) reuse(ctx context.Context, c Call) (receipt bb.Receipt, done bool, err error) {
	was, _ := g.Earlier.next(c.Model.Endpoint)
	c.View.Overhead = was.Slack
	f, err := c.fitWithDigests(ctx)
	if err != nil {
		_, overflow := errors.AsType[*contextview.Overflow](err) // which the agent's own limits may not have
		return receipt, !overflow, err
	}
	reads := g.reads
	if receipt, err = g.receipt(c, f); err != nil {
		return receipt, true, Final{err}
	}
	earlier, err := g.Earlier.Board.Reusable(ctx, g.Earlier.Fence, receipt.Fingerprint)
	if err != nil {
		return receipt, true, err
	}
	reply, fits := replyOf(c, f, earlier, receipt)
	if !fits {
		g.reads = reads // for the receipt of the call that is sent
		return receipt, false, nil
	}

	receipt.State, receipt.Reuses, receipt.Failure = bb.CallDone, earlier.ID, earlier.Failure
	if receipt.Text = reply.Text; len(reply.ToolCalls) > 0 {
		receipt.ToolCalls, _ = json.Marshal(reply.ToolCalls) // strings and numbers alone
	}
	receipt.Reply = cmp.Or(receipt.Text, string(receipt.ToolCalls))
	var failure error
	if earlier.Failure != "" { // it was cut off, or empty
		failure = &llm.Error{Class: llm.Class(earlier.Failure), Message: earlier.Reason}
	}
	verdict := c.Judge(f, reply, failure)
	if verdict != nil {
		receipt.State, receipt.Reason = bb.CallRejected, verdict.Error()
	}
	if _, err := g.Earlier.Board.Reuse(ctx, g.Earlier.Fence, receipt); err != nil {
		return receipt, true, fmt.Errorf("record the reuse of call %s: %w", earlier.ID, err)
	}
	return receipt, true, verdict
}

// replyOf returns an earlier call's reply with the ids of the request in hand. It reports false
// if there is no such call, or its reply would not mean the same now.
func replyOf(c Call, f Fitted, earlier *bb.Receipt, now bb.Receipt) (reply llm.Reply, fits bool) {
	shown := c.Candidates.Shown(f.View)
	if earlier == nil || len(earlier.IDs) != len(now.IDs) {
		return reply, false
	}
	if namesMovedLine(earlier.Text+string(earlier.ToolCalls), earlier.Lines, now.Lines, shown) {
		return reply, false
	}
	if len(earlier.ToolCalls) > 0 && json.Unmarshal(earlier.ToolCalls, &reply.ToolCalls) != nil {
		return reply, false
	}
	r := output.NewRenumbering(earlier.IDs, now.IDs, shown, c.AsksToCite)
	reply.Text = r.Reply(earlier.Text)
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i].Arguments = r.Reply(call.Arguments)
	}
	return reply, !r.Ambiguous
}

// number matches one that stands alone, after any word that makes it a place.
var number = regexp.MustCompile(`(?i)((?:line|page|row|paragraph|slide|cell)\w*\W{1,4}|\pL:)?\b(\d+)\b`)

// namesMovedLine reports whether a reply may have copied from a label the line or page of a source that has moved
// since. Any such number counts, unless the sources have it in their text and the reply does not call it a place.
func namesMovedLine(reply string, was, now []int, shown []bb.Entry) bool {
	moved := map[string]bool{}
	for i, line := range was {
		if i >= len(now) || now[i] != line {
			moved[strconv.Itoa(line)] = true
		}
	}
	if len(moved) == 0 {
		return false
	}
	inText := map[string]bool{}
	for _, e := range shown {
		for _, match := range number.FindAllStringSubmatch(e.Title+" "+e.Content(), -1) {
			inText[match[2]] = true
		}
	}
	return slices.ContainsFunc(number.FindAllStringSubmatch(reply, -1), func(match []string) bool {
		return moved[match[2]] && (match[1] != "" || !inText[match[2]])
	})
}
