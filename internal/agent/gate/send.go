package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

const (
	// maxFaults is how often one call may fail on a model that is not known to be down.
	maxFaults = 3
	// probeReply is the least cap that every provider takes.
	probeReply = 16
	// pollEvery is how often a waiting call looks at its models' health.
	pollEvery = 50 * time.Millisecond
)

// PurposeProbe is that of the minimal call which tests whether a model is back.
const PurposeProbe = "probe"

// A delivery gets one call answered, by its own model or by a fallback.
type delivery struct {
	*Gate
	call       Call
	candidates []*candidate // the role's own model first
	delay      string       // what it is waiting for, as last reported
	waited     time.Duration
}

// A candidate is a model that may answer a call, and how it has fared with that call.
type candidate struct {
	*ModelLimits
	faults, refits int
	outages        int   // its health's count, when faults last started from zero
	err            error // its last failure
	out            bool  // it is not asked again
	final          bool  // nor would another attempt at the task fare better
}

// Send makes the call until a reply is accepted or rejected. It adapts the request to what
// the server refuses, waits out a rate limit or an outage, and turns to the model's fallbacks.
func (g *Gate) Send(ctx context.Context, c Call) error {
	d := &delivery{Gate: g, call: c}
	for _, m := range c.Model.WithFallback() {
		d.candidates = append(d.candidates, &candidate{ModelLimits: g.Model(m)})
	}
	for {
		m, err := d.choose(ctx)
		if err != nil {
			return err
		}
		d.report(ctx, "")
		if f, err := d.try(ctx, m, d.callTo(m)); !d.handle(ctx, m, f, err) {
			return err
		}
	}
}

// choose returns the model to ask next, once there is one.
func (d *delivery) choose(ctx context.Context) (*candidate, error) {
	if i, chosen := d.Answerer.Choose(d.call.Purpose); chosen && i < len(d.candidates) && !d.candidates[i].out {
		return d.candidates[i], nil
	}
	for ctx.Err() == nil {
		start := time.Now()
		m, s, wait := d.best()
		switch {
		case m == nil:
			return nil, d.failure()
		case wait:
			d.report(ctx, s.describe(m.ModelLimits))
			_ = timing.Sleep(ctx, pollEvery)
		case s.cause == nil && m.faults >= maxFaults: // The model is up, so the request is at fault.
			m.out = true
		case s.worthWaiting() && isFault(s.cause) && !d.outOfPatience(m, s) && (s.probes > 0 || m.faults > 1):
			d.report(ctx, s.describe(m.ModelLimits))
			if err := d.probe(ctx, m); err != nil {
				return nil, err
			}
		case !s.open() && m.faults > 0:
			return m, timing.Sleep(ctx, pauseAfter(s.cause, m.faults, m.Patience))
		default:
			return m, nil
		}
		d.waited += time.Since(start)
	}
	return nil, context.Cause(ctx)
}

// best returns the first model that is open or will soon be. Failing that it returns the first
// that is worth waiting for, and failing that the first that is left, to be asked regardless.
func (d *delivery) best() (best *candidate, its status, wait bool) {
	for _, m := range d.candidates {
		if m.out {
			continue
		}
		s := m.health.now()
		if s.outages != m.outages {
			m.outages, m.faults = s.outages, 0
		}
		worthWaiting := s.worthWaiting() && !d.outOfPatience(m, s)
		switch {
		case s.open():
			return m, s, false
		case s.brief() && worthWaiting:
			return m, s, true
		case best == nil, worthWaiting && !wait:
			best, its, wait = m, s, worthWaiting
		}
	}
	return best, its, wait
}

// outOfPatience reports whether the model has been down, or this call has waited, for too long.
// The second ends a call that is turned away while others get through.
func (d *delivery) outOfPatience(m *candidate, s status) bool {
	return s.cause != nil && time.Since(s.since) > m.Patience || d.waited > m.Patience
}

func (d *delivery) report(ctx context.Context, delay string) {
	if delay != d.delay {
		d.delay = delay
		d.Task.Delay(ctx, delay)
	}
}

// probe sends a minimal request. Unlike the call's own, its failure proves that the
// model is down, and it costs next to nothing. Its error is never the model's.
func (d *delivery) probe(ctx context.Context, m *candidate) error {
	_, err := d.try(ctx, m, Call{
		Purpose: PurposeProbe, Model: m.ModelLimits, Candidates: &view.Candidates{},
		View:   contextview.Request{Budget: d.call.View.Budget, Reply: probeReply, System: view.Prompt("probe", nil), Task: view.Prompt("probe", nil)},
		Accept: func(llm.Reply, contextview.View) error { return nil },
	})
	if _, failed := errors.AsType[*llm.Error](err); failed || answered(err) || errors.Is(err, ErrSendAgain) {
		return nil
	}
	return err
}

// callTo returns the call as it goes to one of its models.
func (d *delivery) callTo(m *candidate) Call {
	c, own := d.call, d.candidates[0]
	if c.Model, c.fallback = m.ModelLimits, slices.Index(d.candidates, m); m == own {
		return c
	}
	c.standsIn = fmt.Sprintf("the fallback %s at %s is asked in place of %s", m.Name, m.Client.Endpoint(), own.Name)
	m.warnOnce(d.Log, c.standsIn)
	if down := own.health.now().cause; own.err != nil {
		c.standsIn += ": " + own.err.Error()
	} else if down != nil { // Another task met that, and its words may quote that task's prompt.
		c.standsIn += ", which was last found " + string(down.Class)
	}
	return c
}

// try makes one request, unless the model has closed to it meanwhile. It fits the call
// before it takes a ticket, since fitting may make calls of its own.
func (d *delivery) try(ctx context.Context, m *candidate, c Call) (Fitted, error) {
	f, err := d.Answerer.Fit(ctx, c, func(c Call) (Fitted, error) { return c.fitWithDigests(ctx) })
	if _, own := ownFailure(err); err != nil && !own {
		return f, err
	}
	t, open := m.health.begin()
	if s := m.health.now(); !open && (s.cause == nil || s.worthWaiting() && !d.outOfPatience(m, s)) {
		return f, ErrSendAgain
	}
	if t.minimal = c.Purpose == PurposeProbe; t.probe {
		f.Request.OnText = func(string) { m.health.admitted(t) }
	}
	if err == nil {
		err = d.answer(ctx, c, f)
	}
	if m.health.end(t, err, m.Patience); answered(err) && !t.minimal {
		m.endTrial()
		_, overrides := m.Client.Notes()
		for _, note := range overrides {
			m.warnOnce(d.Log, note)
		}
	}
	for _, m := range d.candidates {
		d.refresh(m.ModelLimits)
	}
	return f, err
}

func (d *delivery) answer(ctx context.Context, c Call, f Fitted) error {
	receipt, err := d.receipt(c, f)
	if err != nil {
		return Final{err}
	}
	return d.Answerer.Answer(ctx, c, f, receipt)
}
