package roles

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	// maxTries bounds the sends of one call when the server has a passing fault.
	maxTries = 3
	// maxRefits bounds how often a call is made smaller after it proved too large.
	maxRefits = 3
)

// A rejection is a reply that will not do, and what to tell the model about it.
type rejection struct {
	problem string
	reply   string
	last    bool // there is no use in a repair
}

func (r *rejection) Error() string { return r.problem }

// send makes the call, and makes it again after a rate limit, a passing fault or
// an overflow. It returns nil once a reply is accepted.
func (j *job) send(ctx context.Context, c call) error {
	for faults, limited, refits := 0, 0, 0; ; {
		if err := sleep(ctx, c.endpoint.pause()); err != nil {
			return err
		}
		f, err := j.gate(ctx, c)
		if err == nil {
			err = j.exchange(ctx, c, f)
		}
		if errors.Is(err, errSentAgain) {
			continue
		}
		if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
			if window, _ := c.endpoint.within(c.view.Budget, 0); window < c.view.Budget {
				return final{fmt.Errorf("%w: %s", err, windowAdvice(j.role.name, window))}
			}
		}
		failure, ok := errors.AsType[*llm.Error](err)
		if _, decided := errors.AsType[final](err); decided || !ok {
			return err
		}
		switch failure.Class {
		case llm.Fatal:
			return final{err}
		case llm.Overflow:
			if refits++; refits > maxRefits || f.tokens == 0 {
				return final{err}
			}
			c.endpoint.narrow(f.size()+f.request.MaxTokens, failure.Window)
			j.refresh(c.endpoint)
			j.log.Warn(windowAdvice(j.role.name, c.endpoint.window), zap.Error(err))
		case llm.RateLimited:
			limited++
			wait := cmp.Or(failure.RetryAfter, backOff(limited))
			j.log.Warn("rate limited", zap.Duration("wait", wait))
			c.endpoint.holdOff(wait)
		case llm.Unreachable, llm.Transient:
			if faults++; faults == maxTries {
				return err
			}
			c.endpoint.holdOff(cmp.Or(failure.RetryAfter, backOff(faults)))
		default:
			return err // a refusal, or a time-out, which is too slow to repeat within an attempt
		}
	}
}

func windowAdvice(role string, window int) string {
	return fmt.Sprintf("the server takes only about %d tokens, so views are fitted to that; enlarge its window, or lower roles.%s.budget", window, role)
}

// backOff starts at a quarter of a second and doubles up to 32 seconds.
func backOff(failures int) time.Duration { return 125 * time.Millisecond << min(failures, 8) }

// exchange is one request: reserved and stored, sent, judged and settled.
func (j *job) exchange(ctx context.Context, c call, f fitted) error {
	receipt, err := j.receipt(c, f)
	if err != nil {
		return final{err}
	}
	defer j.refresh(c.endpoint)
	if j.rehearsal != nil {
		reply, err := j.rehearsal.exchange(receipt)
		return c.judge(f, reply, err)
	}
	var id bb.CallID
	if err := whileBusy(ctx, func() (err error) {
		id, err = j.client.Reserve(ctx, j.lease.Fence, receipt)
		return err
	}); err != nil {
		return err
	}

	settled := j.observeCall(ctx, c, f)
	live := j.relay(id)
	f.request.OnText = live.hear
	reply, err := c.endpoint.client.Send(ctx, f.request)
	live.flush()
	report := c.settlement(receipt, reply, err)
	if c.endpoint.tokenizer != "server" && report.Failure != string(llm.Overflow) {
		c.endpoint.observe(f.tokens, reply.PromptTokens)
	}
	err = c.judge(f, reply, err)
	if _, rejected := errors.AsType[*rejection](err); rejected {
		report.State, report.Reason = bb.CallRejected, err.Error()
	} else if err != nil {
		report.State, report.Reason = bb.CallFailed, err.Error()
	}

	ctx, cancel := outlive(ctx, lastWords)
	defer cancel()
	report.Call = id
	settled(report)
	if err := j.agent.whileFull(ctx, func() error { return j.client.Settle(ctx, report) }); err != nil {
		return fmt.Errorf("record call %s: %w", id, err)
	}
	return err
}

// settlement is what came back, and what it is charged: what the server reports,
// or else all that was reserved.
func (c call) settlement(receipt bb.Receipt, reply llm.Reply, err error) protocol.Settlement {
	report := protocol.Settlement{State: bb.CallDone, Response: bb.Response{Reply: string(reply.Raw), Text: reply.Text}}
	if len(reply.ToolCalls) > 0 {
		report.ToolCalls, _ = json.Marshal(reply.ToolCalls) // strings alone
	}
	if failure, failed := errors.AsType[*llm.Error](err); failed {
		report.Failure = string(failure.Class)
		if turnedAway := failure.Class == llm.Unreachable || failure.Status >= 400; turnedAway {
			return report
		}
	}
	reserved := receipt.Reserved
	report.Usage = c.endpoint.usage(cmp.Or(reply.PromptTokens, reserved.PromptTokens), cmp.Or(reply.CompletionTokens, reserved.CompletionTokens))
	if reply.Placeholder(receipt.Tokens) { // believed, it would lift the spend cap
		report.Usage.Unreported, report.Usage.Cost = max(reserved.Tokens()-report.Usage.Tokens(), 0), reserved.Cost
	}
	return report
}

// judge returns nil for a reply that is accepted, a rejection for one that the model
// could do better, and otherwise the error that it came with.
func (c call) judge(f fitted, reply llm.Reply, err error) error {
	switch failure, failed := errors.AsType[*llm.Error](err); {
	case err == nil:
		if problem := c.accept(reply, f.view); problem != nil {
			return &rejection{problem: problem.Error(), reply: llm.Prose(reply.Text)}
		}
	case failed && failure.Class == llm.CutOff:
		return &rejection{problem: fmt.Sprintf("it was cut off at the cap of %d tokens, so it must be shorter", f.request.MaxTokens)}
	case failed && failure.Class == llm.Empty:
		return &rejection{problem: "it was empty, or held only reasoning"}
	}
	return err
}
