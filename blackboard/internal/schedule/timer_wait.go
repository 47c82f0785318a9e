package schedule

import (
	"math"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// laterRunsChecked bounds the search for a message that came while an earlier one was being answered.
const laterRunsChecked = 16

// armTimers arms and disarms the timers of a new entry's scope.
func (s Step) armTimers(e bb.Entry) {
	if s.startsRerun {
		return
	}
	team := s.timersOf(e.Board)
	for _, t := range team {
		s.applyEntry(team, t, e)
	}
}

// endTimers follows an entry that was replaced or retracted. A new version keeps the
// old one's timers, unless it arms them anew.
func (s Step) endTimers(e bb.Entry) {
	if e.Retracted {
		s.Tx.ForgetTimersOf(e)
		return
	}
	for _, armed := range s.Tx.TimersArmedBy(e) {
		armed.Since = e.ReplacedBy
		s.Tx.Arm(armed)
	}
}

// applyEntry does to one of a team's timers what an entry does. The entry is new, or else
// the timer is, and is being shown the board's entries in order.
func (s Step) applyEntry(team []bb.Timer, t bb.Timer, e bb.Entry) {
	arms, disarms := slices.Contains(t.Since, e.Kind), slices.Contains(t.Unless, e.Kind)
	fired := isFiringOf(team, t, e)
	if t.Cron != "" || e.System || e.Corrects != 0 || !arms && !disarms && !fired {
		return
	}
	armed, isArmed := s.Tx.ArmedTimer(e.Board, e.Scope, t.Name)
	run, _ := s.Tx.Run(e.Run)
	switch {
	case run.RerunOf != 0: // It only ends the wait for an earlier run of its own goal.
		disarms = disarms && !arms && e.Task != 0 && (armed.Since == run.ID || slices.Contains(run.Replaces, armed.Since))
	case e.Run == 0 && isArmed && e.Time.Before(armed.Due.Add(-t.After)): // older history, imported late
		return
	case fired:
		disarms = true
	case arms:
		s.arm(team, t, e, run)
		return
	case e.Kind == bb.KindGoal && timersBehind(e) != nil: // no customer has spoken
		return
	}
	if disarms {
		s.Tx.Disarm(e.Board, e.Scope, t.Name)
	}
}

// arm starts a timer's wait from an entry of one of its since kinds, unless nobody is waited for.
func (s Step) arm(team []bb.Timer, t bb.Timer, e bb.Entry, run bb.Run) {
	from, arrived, first := e.Time.UTC(), s.Now, e
	if from.After(s.Now) {
		from = s.Now
	}
	if run.ID != 0 {
		arrived = run.Started
		first, _ = s.Tx.Entry(run.ID)
	}
	due, follows := from.Add(t.After), timersBehind(first)
	waitedOnKind := func(name string) bool {
		earlier, _ := timerNamed(team, name)
		return slices.Contains(earlier.Since, e.Kind)
	}
	batch, _ := access.ItemOf(e.Scope)
	switch {
	case !due.After(arrived), s.imported: // history
	case batch != 0 && batch == e.Run: // the scope is an item's
	case slices.Contains(first.Tags, protocol.TagOneOff): // nobody will come back to it
	case slices.ContainsFunc(follows, waitedOnKind), isFiringOf(team, t, first): // as a nudge's answer, which would be nudged for ever
	case standsInForCustomer(team, t, first), s.laterRunUnanswered(t, e):
	default:
		for e.ReplacedBy != 0 {
			e, _ = s.Tx.Entry(e.ReplacedBy)
		}
		if e.ID != 0 {
			s.Tx.Arm(bb.ArmedTimer{Board: e.Board, Scope: e.Scope, Name: t.Name, Due: due, Since: e.ID, Follows: follows})
		}
		if e.Retracted {
			s.endTimers(e)
		}
	}
}

// isFiringOf reports whether t posted an entry, perhaps under a name that the team no longer has.
func isFiringOf(team []bb.Timer, t bb.Timer, e bb.Entry) bool {
	author, byTimer := strings.CutPrefix(e.Author, bb.TimerPrefix)
	if !byTimer || author == t.Name {
		return byTimer
	}
	_, inTeam := timerNamed(team, author)
	return !inTeam && e.Kind == t.Post.Kind
}

// timersBehind returns the timers whose firings led to an entry, in order.
func timersBehind(e bb.Entry) (names []string) {
	if !strings.HasPrefix(e.Author, bb.TimerPrefix) {
		return nil
	}
	for _, tag := range e.Tags {
		if name, found := strings.CutPrefix(tag, bb.TimerPrefix); found {
			names = append(names, name)
		}
	}
	return names
}

// standsInForCustomer reports whether a cron timer began a run, and t waits for the next message of whoever did.
func standsInForCustomer(team []bb.Timer, t bb.Timer, first bb.Entry) bool {
	name, byTimer := strings.CutPrefix(first.Author, bb.TimerPrefix)
	author, _ := timerNamed(team, name)
	byCron := byTimer && first.Scope == "" && author.After == 0
	return byCron && (slices.Contains(t.Unless, first.Kind) || slices.Contains(t.Unless, bb.KindGoal))
}

// laterRunUnanswered reports whether a message of an unless kind came after the one that e answers,
// and has no answer of its own. The scope is then not silent: it is waiting for the team.
func (s Step) laterRunUnanswered(t bb.Timer, e bb.Entry) bool {
	if e.Run == 0 || e.Run == e.ID {
		return false
	}
	checked := 0
	for later := range s.Tx.RunsBefore(e.Board, e.Scope, math.MaxUint64) {
		if checked++; later.ID <= e.Run || checked > laterRunsChecked {
			break
		}
		first, _ := s.Tx.Entry(later.ID)
		if later.RerunOf == 0 && slices.Contains(t.Unless, first.Kind) && timersBehind(first) == nil {
			return later.Result == 0 && later.State != bb.RunDone && later.State != bb.RunCancelled && later.ReplacedBy == 0
		}
	}
	return false
}
