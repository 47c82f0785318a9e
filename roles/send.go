package roles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/llm"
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
			window := c.endpoint.narrow(f.size()+f.request.MaxTokens, failure.Window)
			j.log.Warn(windowAdvice(j.role.name, window), zap.Error(err))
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
	var id bb.CallID
	if err := whileBusy(ctx, func() (err error) {
		id, err = j.board.Reserve(ctx, j.lease.Fence, receipt)
		return err
	}); err != nil {
		return err
	}

	reply, err := c.endpoint.client.Send(ctx, f.request)
	report := bb.Settlement{Call: id, State: bb.CallDone, Reply: string(reply.Raw)}
	failure, _ := errors.AsType[*llm.Error](err)
	if turnedAway := failure != nil && (failure.Class == llm.Unreachable || failure.Status >= 400); !turnedAway {
		reserved := receipt.Reserved
		report.Usage = c.endpoint.usage(cmp.Or(reply.PromptTokens, reserved.PromptTokens), cmp.Or(reply.CompletionTokens, reserved.CompletionTokens))
	}
	if c.endpoint.tokenizer != "server" && (failure == nil || failure.Class != llm.Overflow) {
		c.endpoint.observe(f.tokens, reply.PromptTokens)
	}

	switch {
	case err == nil:
		if problem := c.accept(reply, f.view); problem != nil {
			err = &rejection{problem.Error(), llm.Prose(reply.Text)}
		}
	case failure == nil: // the job was stopped
	case failure.Class == llm.CutOff:
		err = &rejection{problem: fmt.Sprintf("it was cut off at the cap of %d tokens, so it must be shorter", f.request.MaxTokens)}
	case failure.Class == llm.Empty && reply.Reasoning != "":
		err = &rejection{problem: "it was empty but for its reasoning"}
	case failure.Class == llm.Empty:
		err = &rejection{problem: "it was empty"}
	}
	if _, rejected := errors.AsType[*rejection](err); rejected {
		report.State, report.Reason = bb.CallRejected, err.Error()
	} else if err != nil {
		report.State, report.Reason = bb.CallFailed, err.Error()
	}

	ctx, cancel := outlive(ctx, lastWords)
	defer cancel()
	if err := j.agent.whileFull(ctx, func() error { return j.board.Settle(ctx, report) }); err != nil {
		return fmt.Errorf("record call %s: %w", id, err)
	}
	return err
}
