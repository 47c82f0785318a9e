package schedule

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/cron"
)

// These bound one step's work on timers, and so how long other writes wait for it.
const (
	firingsPerTick = 100
	catchUpBatch   = 500 // armed timers or entries
)

// timersOf returns the timers of a board's team.
func (s Step) timersOf(board string) []bb.Timer {
	if !s.Tx.HasTimers(board) {
		return nil
	}
	b, _ := s.Tx.Board(board)
	return s.Tx.Rules(b.Rules).Timers
}

func timerNamed(timers []bb.Timer, name string) (bb.Timer, bool) {
	if i := slices.IndexFunc(timers, func(t bb.Timer) bool { return t.Name == name }); i >= 0 {
		return timers[i], true
	}
	return bb.Timer{}, false
}

// attachTimers follows a change of a board's team. A timer that fires when it did before stays armed as it is.
func (s Step) attachTimers(board string) {
	b, _ := s.Tx.Board(board)
	timers, old := slices.Clone(s.Tx.Rules(b.Rules).Timers), s.Tx.TimerPlan(board)
	for i := range timers {
		timers[i].Post = bb.TimerPost{}
	}
	if reflect.DeepEqual(timers, old.Timers) {
		return
	}
	plan := store.TimerPlan{Board: board, Timers: timers, Changed: old.Changed}
	for _, t := range slices.Concat(old.Timers, timers) {
		was, _ := timerNamed(old.Timers, t.Name)
		is, _ := timerNamed(timers, t.Name)
		switch {
		case reflect.DeepEqual(was, is):
		case t.Cron == "":
			plan.Changed = append(plan.Changed, t.Name)
		case is.Cron == "":
			s.Tx.Disarm(board, "", t.Name)
		default:
			s.armCron(board, is)
		}
	}
	plan.Changed = slices.Compact(slices.Sorted(slices.Values(plan.Changed)))
	s.catchUp(plan)
}

// catchUp does the next part of a plan's work, and stores the plan. It disarms the changed timers, and then
// shows them every entry of the board in order. No timer fires meanwhile, since a later entry may disarm it.
func (s Step) catchUp(plan store.TimerPlan) {
	if len(plan.Changed) > 0 && !plan.Reading {
		plan.Cleared = s.disarmChanged(plan)
		plan.Reading = plan.Cleared == ""
	}
	if plan.Reading {
		if plan.Read = s.armChanged(plan); plan.Read == 0 {
			plan.Changed, plan.Reading = nil, false
		}
	}
	s.Tx.PutTimerPlan(plan)
}

// disarmChanged returns the last armed timer that it looked at, or none if there are no more.
func (s Step) disarmChanged(plan store.TimerPlan) (last string) {
	var batch []bb.ArmedTimer
	for t := range s.Tx.ArmedTimers(bb.TimerFilter{Board: plan.Board, After: plan.Cleared}) {
		if batch = append(batch, t); len(batch) == catchUpBatch {
			last = t.ID
			break
		}
	}
	for _, t := range batch {
		if t.Since != 0 && slices.Contains(plan.Changed, t.Name) {
			s.Tx.Disarm(t.Board, t.Scope, t.Name)
		}
	}
	return last
}

// armChanged returns the last entry that it read, or zero if there are no more.
func (s Step) armChanged(plan store.TimerPlan) bb.EntryID {
	b, _ := s.Tx.Board(plan.Board)
	team, work := s.Tx.Rules(b.Rules).Timers, 0
	changed := slices.DeleteFunc(slices.Clone(team), func(t bb.Timer) bool { return t.Cron != "" || !slices.Contains(plan.Changed, t.Name) })
	if len(changed) == 0 {
		return 0
	}
	for e := range s.Tx.Entries(plan.Board, 0, uint64(plan.Read)) {
		s.imported = e.Run == 0 && (e.Source != "" || e.Key != "") // all that comes from a file has one of these
		for _, t := range changed {
			s.applyEntry(team, t, e)
		}
		if work += len(changed) + len(e.Text)>>14; work >= catchUpBatch { // a long entry takes longer to decode
			return e.ID
		}
	}
	return 0
}

func (s Step) armCron(board string, t bb.Timer) {
	times, _ := cron.Parse(t.Cron, zoneOf(t)) // it was checked with its rules
	s.Tx.Arm(bb.ArmedTimer{Board: board, Name: t.Name, Due: times.Next(s.Now)})
}

// zoneOf is UTC if the zone is unknown, as a very new one may be on a board that came from another machine.
func zoneOf(t bb.Timer) *time.Location {
	zone, _ := cron.Zone(t.Zone)
	return cmp.Or(zone, time.UTC)
}

// fireTimers posts the entries of timers that are due. A cron's next time is counted
// from now, so it fires once for all that it missed.
func (s Step) fireTimers() {
	due, changedBoard := s.Tx.DueTimers(s.Now, firingsPerTick)
	if changedBoard != "" {
		s.catchUp(s.Tx.TimerPlan(changedBoard))
	}
	for _, armed := range due {
		if still, found := s.Tx.ArmedTimer(armed.Board, armed.Scope, armed.Name); !found || !still.Due.Equal(armed.Due) {
			continue // the entry of an earlier one has disarmed or moved it
		}
		s.Tx.Disarm(armed.Board, armed.Scope, armed.Name)
		t, found := timerNamed(s.timersOf(armed.Board), armed.Name)
		if !found {
			continue
		}
		if t.Cron != "" {
			s.armCron(armed.Board, t)
		}
		e := contract.TimerEntry(t)
		e.Board, e.Scope, e.Title = armed.Board, armed.Scope, firingTitle(t, armed.Due, s.Now)
		for _, name := range append(armed.Follows, t.Name) {
			e.Tags = append(e.Tags, bb.TimerPrefix+name)
		}
		s.post(&e, true)
	}
}

// firingTitle tells a model what happened and when, since a prompt gives only today's date, in UTC.
// It names no entry, which might be pruned.
func firingTitle(t bb.Timer, due, now time.Time) string {
	zone := zoneOf(t)
	clock := func(at time.Time) string { return at.In(zone).Format("Mon 2006-01-02 15:04 MST") }
	switch {
	case t.Cron == "" && len(t.Unless) > 0:
		return fmt.Sprintf("(at %s; no %.200s since the %.200s of %s)", clock(now), strings.Join(t.Unless, " or "), strings.Join(t.Since, " or "), clock(due.Add(-t.After)))
	case t.Cron == "":
		return fmt.Sprintf("(at %s; the last %.200s was on %s)", clock(now), strings.Join(t.Since, " or "), clock(due.Add(-t.After)))
	case now.Sub(due) >= time.Minute:
		return fmt.Sprintf("(at %s; it was due on %s)", clock(now), clock(due))
	}
	return fmt.Sprintf("(at %s)", clock(now))
}
