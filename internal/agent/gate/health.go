package gate

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

const (
	// maxProbePause and maxRetryAfter bound the time from one probe to the next, by our own
	// back-off and at the server's request.
	maxProbePause = 8 * time.Second
	maxRetryAfter = 30 * time.Second
	// briefOutage is how long a model is waited for before a fallback is asked.
	briefOutage = 2 * time.Second
	// forgetOutage is how long after its probe was due an outage that nobody has looked at still counts.
	forgetOutage = time.Minute
)

// health is whether a model is up, as all of an agent's tasks have found. While it is
// down they hold their requests back, and one at a time is let through as a probe.
type health struct {
	mu sync.Mutex
	status
}

// A status is a health at one moment.
type status struct {
	worked    bool       // the model has answered this agent, or a run that it works on
	cause     *llm.Error // why it is down, or nil
	since     time.Time
	nextProbe time.Time
	probing   bool
	probes    int // that have failed since it went down

	// period goes up when the model goes down and when it comes back. A request from an
	// earlier period was already in flight, and says nothing new.
	period int
	// outages counts the minimal probes that have failed. Each shows that the requests
	// which failed before it were not at fault.
	outages int
}

// takesDown reports whether a failure is one that other requests are likely to meet too.
func takesDown(failure *llm.Error) bool {
	return isFault(failure) || failure.Class == llm.RateLimited || failure.Class == llm.UnknownModel
}

// isFault reports whether a failure may be an outage, or may be the one request's doing.
func isFault(failure *llm.Error) bool {
	return failure.Class == llm.Unreachable || failure.Class == llm.Transient || failure.Class == llm.TimedOut
}

// answered reports whether the model itself replied, however badly.
func answered(err error) bool {
	if failure, failed := errors.AsType[*llm.Error](err); failed {
		return slices.Contains([]llm.Class{llm.CutOff, llm.CutOffByReasoning, llm.Empty, llm.Refused}, failure.Class)
	}
	_, rejected := errors.AsType[*Rejection](err)
	return err == nil || rejected
}

// pauseAfter is how long to wait after some failures in a row, of which this is the last.
func pauseAfter(failure *llm.Error, failures int, patience time.Duration) time.Duration {
	switch {
	case failure.Class == llm.UnknownModel:
		return maxRetryAfter
	case failure.RetryAfter > 0:
		return min(failure.RetryAfter, maxRetryAfter, patience/2)
	}
	return min(timing.BackOff(failures), maxProbePause)
}

func (h *health) now() status {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cause != nil && !h.probing && time.Since(h.nextProbe) > forgetOutage {
		h.comeBack()
	}
	return h.status
}

// open reports whether a request may go: the model is up, or a probe is due.
func (s status) open() bool { return s.cause == nil || !s.probing && !time.Now().Before(s.nextProbe) }

// brief reports whether the model may be back before a fallback is worth asking.
func (s status) brief() bool {
	return max(time.Since(s.since), s.nextProbe.Sub(s.since)) < briefOutage
}

// worthWaiting reports whether the model can be expected back: it was working or only
// limits requests. An address that has never answered is more likely wrong than down.
func (s status) worthWaiting() bool {
	return s.cause != nil && (s.cause.Class == llm.RateLimited || s.worked && isFault(s.cause))
}

// A ticket lets one request go.
type ticket struct {
	period  int
	probe   bool
	minimal bool // the request is so small and plain that it cannot be at fault
}

// begin reports whether the model is open to a request. If so, end must follow.
func (h *health) begin() (t ticket, open bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	open = h.open()
	t = ticket{period: h.period, probe: open && h.cause != nil}
	h.probing = h.probing || t.probe
	return t, open
}

// admitted ends a rate limit as soon as a probe's reply starts, so that others need not wait for all of it.
func (h *health) admitted(t ticket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.period == h.period && h.cause != nil && h.cause.Class == llm.RateLimited {
		h.comeBack()
	}
}

// end learns from how a request ended.
func (h *health) end(t ticket, err error, patience time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	current := t.period == h.period
	if t.probe && current {
		h.probing = false
	}
	h.worked = h.worked || answered(err)
	switch failure, failed := errors.AsType[*llm.Error](err); {
	case !failed && !answered(err): // The task was stopped.
	case !failed || !takesDown(failure):
		if current && h.cause != nil {
			h.comeBack()
		}
	case h.cause == nil:
		h.period, h.since = h.period+1, time.Now()
		h.cause, h.nextProbe = failure, h.since.Add(pauseAfter(failure, 1, patience))
	case current:
		if h.probes++; t.minimal {
			h.outages++
		}
		h.cause, h.nextProbe = failure, time.Now().Add(pauseAfter(failure, h.probes+1, patience))
	}
}

func (h *health) hasWorked() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.worked = true
}

func (h *health) comeBack() {
	h.status = status{worked: h.worked, period: h.period + 1, outages: h.outages}
}

// describe says what a task is waiting for. It has none of the server's own words, which may quote a prompt.
func (s status) describe(m *ModelLimits) string {
	trouble := map[llm.Class]string{
		llm.RateLimited: "is limiting requests", llm.Unreachable: "cannot be reached", llm.TimedOut: "does not answer",
	}[s.cause.Class]
	if trouble = cmp.Or(trouble, "is failing"); s.cause.Status >= http.StatusBadRequest {
		trouble += fmt.Sprintf(" (HTTP %d)", s.cause.Status)
	}
	return fmt.Sprintf("waiting for the provider: %s at %s %s; model.patience is %s", m.Name, m.Client.Endpoint(), trouble, m.Patience)
}
