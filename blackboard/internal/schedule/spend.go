package schedule

import (
	"cmp"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Reserve stores a call and sets its spend aside. If what has really been spent, by the run or
// today by its board or scope, leaves no room for the call, the run stops and the id is zero.
func (s Step) Reserve(f protocol.Fence, receipt store.PackedReceipt) (bb.CallID, error) {
	t, err := s.Held(f)
	if err != nil {
		return 0, err
	}
	if err := checkUsage(receipt.Reserved); err != nil {
		return 0, err
	}
	r := s.run(t.Run)
	need := receipt.Reserved
	need.Calls = 1
	today := r.accounts(t)
	if err := today.checkPrice(receipt.Receipt); err != nil {
		return 0, err
	}
	if limit := cmp.Or(r.over(r.Usage, need), today.over(need)); limit != "" {
		if r.Actions > 0 {
			limit += "; the run has already acted through a tool"
		}
		r.stop(bb.RunLimit, stoppedAt+limit)
		r.save()
		r.accounts(t)[:1].save(s) // Stopping has charged the calls in flight. This notes whose caps applied.
		return 0, nil
	}
	committed := r.Usage
	if protocol.AddUsage(&committed, r.Reserved); r.over(committed, need) != "" || today.busy(need) {
		return 0, bb.ErrBusy
	}
	protocol.AddUsage(&r.Reserved, need)
	r.save()
	today.reserve(need)
	today.save(s)
	receipt.Call = s.newCall(t, receipt.Call)
	receipt.Reserved = need
	return s.Tx.AddReceipt(receipt), nil
}

// newCall is a call of a task, with no more of what its agent says than the agent has a say in.
func (s Step) newCall(t bb.Task, said bb.Call) bb.Call {
	return bb.Call{
		Board: t.Board, Run: t.Run, Task: t.ID, Token: t.Token, Role: t.Role, Purpose: said.Purpose, Model: said.Model,
		Endpoint: said.Endpoint, State: bb.CallSent, Budget: said.Budget, Reserved: said.Reserved, Fingerprint: said.Fingerprint, Started: s.Now,
	}
}

// over describes the limit that need would pass on top of spent, if any.
func (r *run) over(spent, need bb.Usage) string {
	switch limits := r.rules.Limits; {
	case spent.Tokens()+need.Tokens() > limits.Tokens:
		return fmt.Sprintf("limits.tokens (%d): %d tokens are spent, and the next call may take %d", limits.Tokens, spent.Tokens(), need.Tokens())
	case limits.Cost > 0 && spent.Cost+need.Cost > limits.Cost:
		return fmt.Sprintf("limits.cost (%g): %.4g is spent, and the next call may cost %.4g", limits.Cost, spent.Cost, need.Cost)
	}
	return ""
}

// Settle charges a call what it used, and stores its reply. A lost call stays lost, but its charge is corrected.
func (s Step) Settle(report protocol.Settlement, reply store.PackedReply) error {
	c, found := s.Tx.Call(report.Call)
	switch {
	case !found:
		return bb.ErrNotFound.With("there is no call %s", report.Call)
	case report.State != bb.CallDone && report.State != bb.CallRejected && report.State != bb.CallFailed:
		return bb.ErrInvalid.With("a call is settled as done, rejected or failed, not %q", report.State)
	case c.State == bb.CallLost:
		report.State, report.Reason = c.State, c.Reason
	case c.State != bb.CallSent:
		return bb.ErrInvalid.With("call %s is already settled", c.ID)
	}
	if err := checkUsage(report.Usage); err != nil {
		return err
	}
	r := s.run(c.Run)
	r.charge(c, report)
	r.save()
	s.Tx.PutReply(c.ID, reply)
	return nil
}

// loseCalls charges in full whatever a task has in flight as its lease ends.
func (r *run) loseCalls(task bb.TaskID) {
	for _, c := range r.Tx.InFlight(task) {
		r.charge(c, protocol.Settlement{State: bb.CallLost, Reason: "its lease ended before the reply came", Usage: c.Reserved})
	}
}

func (r *run) charge(c bb.Call, report protocol.Settlement) {
	report.Usage.Calls = 1
	recharge(&r.Usage, &r.Reserved, c, report.Usage)
	r.chargeDay(c, report.Usage)
	c.State, c.Reason, c.Usage, c.Finished = report.State, report.Reason, report.Usage, r.Now
	r.Tx.PutCall(c)
}

// recharge replaces what a call has reserved or been charged, in two totals, with what it used.
func recharge(spent, reserved *bb.Usage, c bb.Call, used bb.Usage) {
	if c.State == bb.CallSent {
		if protocol.SubtractUsage(reserved, c.Reserved); reserved.Calls == 0 {
			*reserved = bb.Usage{} // or rounding would leave a cost behind
		}
	}
	protocol.SubtractUsage(spent, c.Usage)
	protocol.AddUsage(spent, used)
}

func checkUsage(u bb.Usage) error {
	const absurd = 1 << 30
	counts := []int{u.PromptTokens, u.CompletionTokens, u.Cached, u.CacheWritten, u.Reasoning, u.Unreported}
	if slices.Min(counts) < 0 || slices.Max(counts) > absurd || u.Cost < 0 || u.Cost > absurd {
		return bb.ErrInvalid.With("%d prompt and %d completion tokens at a cost of %g is no usage", u.PromptTokens, u.CompletionTokens, u.Cost)
	}
	return nil
}
