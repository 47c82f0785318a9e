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
	// starvation is how many times model.patience one call may wait while others get through.
	starvation = 10
	// optionalPatience is how long a call waits that its task can do without.
	optionalPatience = 5 * time.Second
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

// Send gets a reply to the call, and returns what [Call.Judge] makes of it.
func (g *Gate) Send(ctx context.Context, c Call) error {
	if g.Earlier != nil {
		return g.sendUnlessReused(ctx, c)
	}
	return g.deliver(ctx, c)
}

// deliver makes the call until a reply is accepted or rejected. It adapts the request to what
// the server refuses, waits out a rate limit or an outage, and turns to the model's fallbacks.
func (g *Gate) deliver(ctx context.Context, c Call) error {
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
		f, err := d.try(ctx, m, d.callTo(m))
		if !d.handle(ctx, m, f, err) {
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
		now := time.Now()
		m, s := d.best(now)
		switch {
		case m == nil:
			return nil, d.failure()
		case m.faults >= maxFaults && !s.down(): // so the request is at fault
			m.out = true
			m.health.blame(d)
		case !d.worthWaiting(m, s, now), s.open(now) && !s.needsProbe():
			return m, nil
		case s.open(now):
			d.report(ctx, s.describe(m.ModelLimits))
			if err := d.probe(ctx, m); err != nil {
				return nil, err
			}
		default:
			d.report(ctx, s.describe(m.ModelLimits))
			_ = timing.Sleep(ctx, pollEvery)
		}
		d.waited += time.Since(now)
	}
	return nil, context.Cause(ctx)
}

// best returns the first model that is open or will soon be. Failing that it returns the first
// that is worth waiting for, and failing that the first that is left, to be asked regardless.
func (d *delivery) best(now time.Time) (best *candidate, its status) {
	for _, m := range d.candidates {
		if m.out {
			continue
		}
		s := m.health.at(now)
		if s.outages != m.outages {
			m.outages, m.faults = s.outages, 0
		}
		switch awaited := d.worthWaiting(m, s, now); {
		case s.open(now), awaited && s.brief(now):
			return m, s
		case best == nil, awaited && !d.worthWaiting(best, its, now):
			best, its = m, s
		}
	}
	return best, its
}

func (d *delivery) worthWaiting(m *candidate, s status, now time.Time) bool {
	if d.call.Optional && d.waited > optionalPatience {
		return false
	}
	return s.expectedBack() && s.failingFor(now) <= m.Patience && d.waited <= starvation*m.Patience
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
	c.Model, c.fallback = m.ModelLimits, slices.Index(d.candidates, m)
	if m == own {
		return c
	}
	c.standsIn = fmt.Sprintf("the fallback %s at %s is asked in place of %s", m.Name, m.Client.Endpoint(), own.Name)
	m.warnOnce(d.Log, c.standsIn)
	if cause := own.health.at(time.Now()).cause; own.err != nil {
		c.standsIn += ": " + own.err.Error()
	} else if cause != nil { // Another task met that, and its words may quote that task's prompt.
		c.standsIn += ", whose last failure was " + string(cause.Class)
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
	t := &ticket{call: d, sent: time.Now(), probe: c.Purpose == PurposeProbe}
	if !m.health.begin(t) && d.worthWaiting(m, m.health.at(t.sent), t.sent) {
		return f, ErrSendAgain
	}
	if err == nil {
		f.Request.OnStart = func() { m.health.accepted(t) }
		err = d.answer(ctx, c, f)
	}
	m.health.end(t, err, time.Now(), m.Patience)
	if answered(err) && !t.probe {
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
