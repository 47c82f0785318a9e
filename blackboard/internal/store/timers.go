package store

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// The table armed has a record for each armed timer. Under the empty name, which no board
// has, it also has the TimerPlan of each board with timers. The index armedDue has a time
// followed by a key of armed: when a timer is due, or zero for a plan with work left.

// A TimerPlan says which timers a board's armed ones were made for, and how far
// they have caught up with a change to those.
type TimerPlan struct {
	Board  string     `json:"board"`
	Timers []bb.Timer `json:"timers,omitempty"` // without what they post

	Changed []string   `json:"changed,omitempty"` // the timers that have yet to catch up
	Cleared string     `json:"cleared,omitempty"` // the last armed timer that was looked at, to remove those of Changed
	Reading bool       `json:"reading,omitempty"` // all are removed, and the board's entries are arming them anew
	Read    bb.EntryID `json:"read,omitzero"`     // the last of those entries
}

func planKey(board string) dbKey { return key("", board) }

func (p TimerPlan) indexKeys() []indexKey {
	if len(p.Changed) == 0 {
		return nil
	}
	return []indexKey{{armedDue, append(key().id(0), planKey(p.Board)...)}}
}

func armedKey(t bb.ArmedTimer) dbKey { return key(t.Board, t.Scope, t.Name) }

func armedKeys(t bb.ArmedTimer) []indexKey {
	return []indexKey{{armedDue, append(key().id(dueMillis(t.Due)), armedKey(t)...)}}
}

// dueMillis is above zero, which is for plans. Nanoseconds would overflow for a long wait.
func dueMillis(t time.Time) uint64 { return uint64(max(t.UnixMilli(), 1)) }

// HasTimers reports whether a board has a plan. It decodes nothing, since every write asks.
func (tx *Tx) HasTimers(board string) bool { return tx.get(armed, planKey(board)) != nil }

// TimerPlan returns a board's plan, which is empty if it has no timers.
func (tx *Tx) TimerPlan(board string) TimerPlan {
	p, _ := load[TimerPlan](tx, armed, planKey(board))
	p.Board = board
	return p
}

// PutTimerPlan stores a plan, or removes it if it is empty.
func (tx *Tx) PutTimerPlan(p TimerPlan) {
	tx.reindex(tx.TimerPlan(p.Board).indexKeys(), p.indexKeys())
	if len(p.Timers)+len(p.Changed) == 0 {
		tx.put(armed, planKey(p.Board), nil)
	} else {
		tx.save(armed, planKey(p.Board), p)
	}
}

// ArmedTimer returns a timer's next firing in a scope.
func (tx *Tx) ArmedTimer(board, scope, name string) (bb.ArmedTimer, bool) {
	return load[bb.ArmedTimer](tx, armed, key(board, scope, name))
}

// Arm stores a timer's next firing in a scope, in place of any other.
func (tx *Tx) Arm(t bb.ArmedTimer) {
	var was []indexKey
	if old, found := tx.ArmedTimer(t.Board, t.Scope, t.Name); found {
		was = armedKeys(old)
	}
	t.ID = t.Board + "/" + t.Scope + "/" + t.Name
	tx.reindex(was, armedKeys(t))
	tx.save(armed, armedKey(t), t)
}

// Disarm removes a timer's next firing in a scope, if it has one.
func (tx *Tx) Disarm(board, scope, name string) {
	if old, found := tx.ArmedTimer(board, scope, name); found {
		tx.reindex(armedKeys(old), nil)
		tx.put(armed, armedKey(old), nil)
	}
}

// TimersArmedBy returns the timers whose wait an entry started.
func (tx *Tx) TimersArmedBy(e bb.Entry) []bb.ArmedTimer {
	return slices.DeleteFunc(tx.scopeTimers(e.Board, e.Scope), func(t bb.ArmedTimer) bool { return t.Since != e.ID })
}

// ForgetTimers removes every timer that an entry of a scope has armed. Cron timers stay: they belong to the board.
func (tx *Tx) ForgetTimers(board, scope string) {
	for _, t := range tx.scopeTimers(board, scope) {
		if t.Since != 0 {
			tx.Disarm(board, scope, t.Name)
		}
	}
	if p := tx.TimerPlan(board); p.Cleared != "" { // it may name the scope
		p.Cleared = ""
		tx.PutTimerPlan(p)
	}
}

// ForgetTimersOf removes the timers whose wait an entry started.
func (tx *Tx) ForgetTimersOf(e bb.Entry) {
	for _, t := range tx.TimersArmedBy(e) {
		tx.Disarm(t.Board, t.Scope, t.Name)
	}
}

func (tx *Tx) scopeTimers(board, scope string) []bb.ArmedTimer {
	return slices.Collect(byPrefix[bb.ArmedTimer](tx, armed, key(board, scope)))
}

// ArmedTimers yields those that the filter admits, by board, scope and name. It ignores the limit.
func (tx *Tx) ArmedTimers(f bb.TimerFilter) iter.Seq[bb.ArmedTimer] {
	var beyond dbKey
	if first, last := strings.Index(f.After, "/"), strings.LastIndex(f.After, "/"); first < last {
		beyond = append(key(f.After[:first], f.After[first+1:last], f.After[last+1:]), 0)
	}
	return func(yield func(bb.ArmedTimer) bool) {
		plans := key("")
		if f.Board != "" {
			plans = planKey(f.Board)
		}
		for plan := range tx.keys(armed, plans, plans) {
			prefix := slices.Clone(plan[1:]) // the board
			if f.Scope != "" {
				prefix = append(prefix, key(f.Scope)...)
			}
			for k := range tx.keys(armed, prefix, dbKey(max(string(prefix), string(beyond)))) {
				if t, found := load[bb.ArmedTimer](tx, armed, k); found && !yield(t) {
					return
				}
			}
		}
	}
}

// DueTimers returns up to limit timers that are due, earliest first. While any plan
// has work left, it returns only that plan's board. With nothing to do it costs one seek.
func (tx *Tx) DueTimers(by time.Time, limit int) (due []bb.ArmedTimer, changedBoard string) {
	for k := range tx.keys(armedDue, nil, nil) {
		at := lastID(k[:8])
		if at == 0 {
			return nil, string(bytes.Trim(k[8:], "\x00"))
		}
		if at > dueMillis(by) || len(due) == limit {
			break
		}
		if t, found := load[bb.ArmedTimer](tx, armed, k[8:]); found && !t.Due.After(by) {
			due = append(due, t)
		}
	}
	return due, ""
}

// timers checks the two tables against each other, and each armed timer against its board's plan.
func (v *verifier) timers() {
	indexed, plans := 0, map[string]TimerPlan{}
	expectIndexed := func(what string, keys []indexKey) {
		for _, ik := range keys {
			present := v.tx.get(armedDue, ik.key) != nil
			if v.expect(present, "index %s lacks %s", armedDue, what); present {
				indexed++
			}
		}
	}
	checkTable(v, armed, func(k dbKey, t bb.ArmedTimer) { // plans come first, and decode as one too
		if k[0] == 0 {
			p := v.tx.TimerPlan(t.Board)
			plans[p.Board] = p
			v.expect(bytes.Equal(k, planKey(p.Board)) && v.tx.get(boards, key(p.Board)) != nil, "the timers under the key %q have no board", k)
			expectIndexed("the changed timers of board "+p.Board, p.indexKeys())
			return
		}
		p := plans[t.Board]
		planned := slices.Contains(p.Changed, t.Name) || slices.ContainsFunc(p.Timers, func(d bb.Timer) bool { return d.Name == t.Name })
		v.expect(planned, "timer %s is armed, and its board has no such timer", t.ID)
		v.expect(bytes.Equal(k, armedKey(t)), "timer %s is stored under the key %q", t.ID, k)
		expectIndexed("timer "+t.ID, armedKeys(t))
	})
	stray := length(v.tx.keys(armedDue, nil, nil)) - indexed
	v.expect(stray == 0, "index %s has stray keys: %d", armedDue, stray)
}
