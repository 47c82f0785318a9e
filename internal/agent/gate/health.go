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
	// maxBackOff and maxRetryAfter bound a pause between requests to a model that is
	// failing: one of our own choosing, and one that the server asks for.
	maxBackOff    = 8 * time.Second
	maxRetryAfter = 30 * time.Second
	// downAfter is how many failures in a row show that a model is down.
	downAfter = 2
	// briefOutage is how long a model is waited for before a fallback is asked.
	briefOutage = 2 * time.Second
	// forgetOutage is how long failures still count after the model could have been tried again.
	forgetOutage = time.Minute
)

// health is whether a model is up, as all of an agent's tasks have found. While it is down
// they hold their requests back, and one at a time is let through. Time is passed in.
type health struct {
	mu sync.Mutex
	status
}

// A status is a health at one moment.
type status struct {
	worked   bool      // the model has answered this agent, or a run that it works on
	lastGood time.Time // when the newest request that the server took was sent

	failures int        // since then; requests that met one rate limit together count once
	cause    *llm.Error // the last of them
	since    time.Time  // when the first came
	first    *delivery  // whose that was
	several  bool       // they were of more than one call

	resume time.Time // no request goes before
	alone  *ticket   // the one request that has been let through while the model is down

	// outages goes up with each failure that no one request can have caused. It clears the
	// calls that failed before it of blame.
	outages int
}

// A ticket lets one request go.
type ticket struct {
	call  *delivery
	sent  time.Time
	probe bool // the request is so small and plain that it cannot be at fault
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
	return min(timing.BackOff(max(failures, 1)), maxBackOff)
}

func (s status) down() bool { return s.failures >= downAfter }

// open reports whether a request may go.
func (s status) open(now time.Time) bool { return !now.Before(s.resume) && s.alone == nil }

// overloaded reports whether a server that was working has told several calls that it is unavailable.
// It may well answer a probe then, so only a real request shows that it is back.
func (s status) overloaded() bool {
	const statusOverloaded = 529 // Anthropic's
	return s.worked && s.several && slices.Contains([]int{http.StatusBadGateway, http.StatusServiceUnavailable, statusOverloaded}, s.cause.Status)
}

// needsProbe reports whether the next request should be one that tells an outage from a bad request.
func (s status) needsProbe() bool { return s.down() && isFault(s.cause) && !s.overloaded() }

// brief reports whether the model may be back before a fallback is worth asking.
func (s status) brief(now time.Time) bool {
	return max(now.Sub(s.since), s.resume.Sub(s.since)) < briefOutage
}

// expectedBack reports whether the model was working or only limits requests. An address
// that has never answered is more likely wrong than down.
func (s status) expectedBack() bool {
	return s.cause != nil && (s.cause.Class == llm.RateLimited || s.worked && isFault(s.cause))
}

// failingFor is how long no request has been taken.
func (s status) failingFor(now time.Time) time.Duration {
	if s.failures == 0 {
		return 0
	}
	return now.Sub(s.since)
}

// describe says what a task is waiting for. It has none of the server's own words, which may quote a prompt.
func (s status) describe(m *ModelLimits) string {
	trouble := cmp.Or(map[llm.Class]string{
		llm.RateLimited: "is limiting requests", llm.Unreachable: "cannot be reached", llm.TimedOut: "does not answer",
	}[s.cause.Class], "is failing")
	if s.cause.Status >= http.StatusBadRequest {
		trouble += fmt.Sprintf(" (HTTP %d)", s.cause.Status)
	}
	return fmt.Sprintf("waiting for the provider: %s at %s %s; model.patience is %s", m.Name, m.Client.Endpoint(), trouble, m.Patience)
}

func (h *health) at(now time.Time) status {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down() && h.alone == nil && now.Sub(h.resume) > forgetOutage {
		h.failures = 0
	}
	return h.status
}

func (h *health) hasWorked() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.worked = true
}

// blame forgets failures that have proved to be one call's own doing.
func (h *health) blame(call *delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.first == call && !h.several {
		h.failures = 0
	}
}

// begin reports whether the model is open to a request. If the request goes, end must follow.
func (h *health) begin(t *ticket) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	open := h.open(t.sent)
	if open && h.down() {
		h.alone = t
	}
	return open
}

// accepted says that a reply has begun. If requests were being turned away at once, that
// shows that the model is back, and others need not wait for the whole reply.
func (h *health) accepted(t *ticket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures > 0 && h.cause.Status >= http.StatusBadRequest {
		h.succeed(t)
	}
}

// end learns from how a request ended.
func (h *health) end(t *ticket, err error, now time.Time, patience time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.worked = h.worked || answered(err)
	switch failure, failed := errors.AsType[*llm.Error](err); {
	case failed && takesDown(failure):
		h.fail(t, failure, now, patience)
	case failed || answered(err): // Otherwise the task was stopped, which says nothing.
		h.succeed(t)
	}
	if h.alone == t {
		h.alone = nil
	}
}

// succeed passes over a request that was already in flight when the failures began.
func (h *health) succeed(t *ticket) {
	if h.failures > 0 && t.sent.Before(h.since) {
		return
	}
	if h.failures > 0 && h.cause.Class != llm.RateLimited { // A limit's pause stands, since some requests pass while it holds.
		h.resume = time.Time{}
	}
	h.failures, h.alone, h.lastGood = 0, nil, later(h.lastGood, t.sent)
}

func (h *health) fail(t *ticket, failure *llm.Error, now time.Time, patience time.Duration) {
	limited := failure.Class == llm.RateLimited
	if !limited && t.sent.Before(h.lastGood) { // A later request has been taken.
		return
	}
	if stale := !h.down() && t.sent.Sub(later(h.since, h.resume)) > min(forgetOutage, patience); stale || h.failures == 0 {
		h.failures, h.since, h.first, h.several = 0, now, t.call, false
	}
	h.cause, h.several = failure, h.several || t.call != h.first
	if t.probe || h.overloaded() {
		h.outages++
	}
	if h.down() && h.alone != t { // It was in flight already.
		return
	}
	if !limited || !t.sent.Before(h.resume) {
		h.failures++
	}
	pause := pauseAfter(failure, h.failures, patience)
	if failure.Class == llm.UnknownModel || pause < failure.RetryAfter { // The next request is likely to fail too.
		h.failures = max(h.failures, downAfter)
	}
	if h.down() || limited || failure.RetryAfter > 0 {
		h.resume = later(h.resume, now.Add(pause))
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
