//go:build unix

package e2e

import (
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	kindSilence = "silence"
	nudgeAfter  = 400 * time.Millisecond // as in the team file
	cronBoard   = "cron"
)

// cronRules post an entry each minute. It wakes nobody, so it can come during the audit.
var cronRules = bb.Rules{
	Team: "cron", Roles: heldRules.Roles,
	Timers: []bb.Timer{{Name: "minute", Cron: "* * * * *", Post: bb.TimerPost{Kind: "minute", Text: "Another one."}}},
}

// written returns a board's entries in the order of the log.
func (a *audit) written(board string) (entries []bb.Entry) {
	for _, c := range a.log {
		if c.Board == board && c.State == bb.EntryWritten {
			entries = append(entries, a.entries[c.Entry])
		}
	}
	return entries
}

// nudgesFiredOnce requires that each nudge follows an answer to the customer by a whole wait, with no turn or other
// nudge between them. Every customer falls silent in the end, and must have been nudged then.
func (a *audit) nudgesFiredOnce() {
	last := map[string]bb.Entry{}
	for _, e := range a.written(deskBoard) {
		if e.System || !strings.HasPrefix(e.Scope, customerPrefix) || e.Task != 0 && a.entries[e.Run].Kind == kindSilence {
			continue
		}
		if before := last[e.Scope]; e.Kind == kindSilence {
			a.totals.add("Timers", "nudges", 1)
			if waited := e.Time.Sub(before.Time); before.Kind != "answer" || waited < nudgeAfter {
				a.t.Errorf("the nudge %s came %s after the %s %s, want %s after an answer", e.ID, waited, before.Kind, before.ID, nudgeAfter)
			}
		}
		last[e.Scope] = e
	}
	for scope, e := range last {
		if e.Kind != kindSilence {
			a.t.Errorf("%s was never nudged after the %s %s", scope, e.Kind, e.ID)
		}
	}
}

// cronFiredOnce requires at most one firing in a minute, and that the timer is armed for the minute after the last.
func (a *audit) cronFiredOnce() {
	var next time.Time
	for _, e := range a.written(cronBoard) {
		if a.totals.add("Timers", "firings of a cron", 1); e.Time.Before(next) {
			a.t.Errorf("the cron posted %s at %s, and was not due until %s", e.ID, e.Time, next)
		}
		next = e.Time.Truncate(time.Minute).Add(time.Minute)
	}
	if len(a.timers) != 1 || !next.IsZero() && !a.timers[0].Due.Equal(next) {
		a.t.Errorf("the armed timers are %+v, want only the cron, due at %s", a.timers, next)
	}
}
