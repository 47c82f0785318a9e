package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// A givenUp error is that of a call which has been tried as often as it will be.
// It tells the failure of a digest from that of the call which needed the digest.
type givenUp struct{ error }

func (g givenUp) Unwrap() error { return g.error }

// ownFailure returns the model's failure, if err is that of the request in hand.
func ownFailure(err error) (*llm.Error, bool) {
	failure, failed := errors.AsType[*llm.Error](err)
	_, nested := errors.AsType[givenUp](err)
	return failure, failed && !nested
}

// handle decides what follows from a request's error: a changed request, a later one, or
// another model. It reports false for an error that is none of the model's doing.
func (d *delivery) handle(ctx context.Context, m *candidate, f Fitted, err error) bool {
	_, tooSmall := errors.AsType[*contextview.Overflow](err)
	if budget, _ := m.Within(d.call.View.Budget, 0); tooSmall && budget < d.call.View.Budget {
		d.ruleOut(m, fmt.Errorf("%w: %s", err, m.windowAdvice(d.Role)))
		return true
	}
	failure, failed := ownFailure(err)
	if !failed {
		return errors.Is(err, ErrSendAgain)
	}
	m.err = failure
	switch failure.Class {
	case llm.Unsupported:
		m.trialAdaptations = merged(m.trialAdaptations, failure.Adapt)
	case llm.CutOffByReasoning:
		if advice := m.raiseAllowance(f); advice != nil {
			d.ruleOut(m, fmt.Errorf("%w; %w", failure, advice))
		}
	case llm.Overflow:
		if m.refits++; m.refits > MaxRefits || f.tokens == 0 {
			d.ruleOut(m, failure)
			break
		}
		m.lowerWindow(f.size()+f.returned+f.Request.MaxTokens+f.Request.Allowance, failure.Window)
		d.refresh(m.ModelLimits)
		d.Log.Warn(m.windowAdvice(d.Role), zap.Error(failure))
	case llm.Fatal, llm.NoTools:
		d.ruleOut(m, failure)
	case llm.UnknownModel, llm.OverQuota:
		m.out, m.final = true, true
	case llm.Refused:
		m.out = true
	default:
		d.strike(ctx, m, failure)
	}
	d.refresh(m.ModelLimits)
	return true
}

// ruleOut is for a mistake in a model's settings. That of the role's own model ends the call,
// since a fallback would hide it. That of a fallback must not cost a task that could wait.
func (d *delivery) ruleOut(m *candidate, err error) {
	m.out, m.final, m.err = true, true, err
	if m == d.candidates[0] {
		d.candidates = d.candidates[:1]
	} else {
		m.warnOnce(d.Log, "the fallback "+m.Name+" could not be used; coordinator calls says why")
	}
}

// strike counts a fault or a rate limit against a model, and pauses before it is asked again.
func (d *delivery) strike(ctx context.Context, m *candidate, failure *llm.Error) {
	// An agent that has just started, or whose role had nothing to do, does not know that the model was working.
	if m.faults == 0 && !m.health.at(time.Now()).worked && d.Task.WasAnswered(ctx, m.Name, m.digest) {
		m.health.hasWorked()
	}
	now := time.Now()
	s := m.health.at(now)
	switch {
	case s.expectedBack() && !d.worthWaiting(m, s, now):
		m.out, m.final = true, true
		m.err = fmt.Errorf("%s was waited for as long as model.patience allows (%s): %w", m.Name, m.Patience, failure)
		return
	case failure.Class == llm.RateLimited:
		return
	case failure.Class == llm.TimedOut && !s.worked:
		m.faults = maxFaults
	case failure.Class == llm.TimedOut: // which is slow to repeat, and charged in full
		m.faults += 2
	default:
		m.faults++
	}
	switch {
	case m.faults >= maxFaults:
		// Otherwise choose decides, since a probe may yet show that the call was not at fault.
		m.out = !s.worked || slices.ContainsFunc(d.candidates, func(other *candidate) bool {
			return other != m && !other.out && other.health.at(now).open(now)
		})
	case !s.worked || s.open(now): // or else the model's own pause holds the call
		_ = timing.Sleep(ctx, pauseAfter(failure, m.faults, m.Patience))
	}
}

// failure is the error of a call that goes no further. It is final only if that of each model that was ruled out is.
func (d *delivery) failure() error {
	err, final := d.candidates[0].err, d.candidates[0].final
	for _, m := range d.candidates[1:] {
		if m.out {
			err, final = fmt.Errorf("%w; the fallback %s failed too: %w", err, m.Name, m.err), final && m.final
		}
	}
	if final {
		err = Final{err}
	}
	return givenUp{err}
}

// warnOnce keeps a batch from logging the same thing for each of its items.
func (e *Endpoint) warnOnce(log *zap.Logger, warning string) {
	if _, again := e.warned.LoadOrStore(warning, true); !again {
		log.Warn(warning)
	}
}
