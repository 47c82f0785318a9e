package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const day = 24 * time.Hour

// An account is today's tally of a board or a scope, and the cap that one run must keep it under.
// Every call is tallied, capped or not, so a cap that is set at noon counts the morning.
type account struct {
	store.Tally
	board   string
	cap     bb.Spend
	setting string // the cap's name in a team file
	whose   string // for a reason
	newDay  bool   // the file still has the tallies of an earlier day
}

// accounts are those that a call counts in: its board's and then, if it has a scope, that scope's.
type accounts []account

// today returns the tally of a board for the current day, and whether the file has yet to hear of that day.
// A clock that steps back over midnight, as a new leader's may, does not start yesterday afresh.
func (s Step) today(board string) (t store.Tally, isNew bool) {
	if t = s.Tx.Tally(board, ""); s.Now.Sub(t.Day).Abs() < day {
		return t, false
	}
	return store.Tally{Day: s.Now.UTC().Truncate(day), After: s.Tx.LastCall(), Run: t.Run}, true
}

// todayIn returns the tally of a scope on the day of its board's.
func (s Step) todayIn(board, scope string, total store.Tally) store.Tally {
	if t := s.Tx.Tally(board, scope); t.Day.Equal(total.Day) {
		return t
	}
	return store.Tally{Scope: scope, Day: total.Day, After: s.Tx.LastCall()}
}

func (r *run) accounts(t bb.Task) accounts {
	caps := r.dailyCaps()
	total, isNew := r.today(r.Board)
	total.Run = r.ID
	all := accounts{{total, r.Board, caps.Daily, dailySetting, "the board", isNew}}
	if scope := r.payingScope(t); scope != "" {
		// A reason does not name the scope, since an unscoped run is seen outside it and outlives its erasure.
		all = append(all, account{r.todayIn(r.Board, scope, total), r.Board, caps.DailyPerScope, scopeSetting, "the scope of " + t.Entry.String(), false})
	}
	return all
}

const dailySetting, scopeSetting = "limits.daily", "limits.daily_per_scope"

// payingScope is that of the task's entry. In a run over items, each item may have its own.
func (r *run) payingScope(t bb.Task) string {
	if r.Scope != "" || t.Entry == r.ID {
		return r.Scope
	}
	on, _ := r.Tx.Entry(t.Entry)
	return on.Scope
}

// dailyCaps returns limits with the daily caps that the run must keep. Those of the board's team bind every run on
// the board, as they are now. The run's own bind it too, unless its team has been attached anew since it started.
func (r *run) dailyCaps() bb.Limits {
	board, _ := r.Tx.Board(r.Board)
	caps, own := r.Tx.Rules(board.Rules).Limits, r.rules.Limits
	if board.Rules == r.Rules || !hasDailyCap(own) {
		return caps
	}
	if first, _ := r.Tx.Entry(r.ID); board.Team == r.Team && first.Seq <= board.Since {
		return caps
	}
	return bb.Limits{Daily: lowerCap(caps.Daily, own.Daily), DailyPerScope: lowerCap(caps.DailyPerScope, own.DailyPerScope)}
}

func hasDailyCap(l bb.Limits) bool { return l.Daily != bb.Spend{} || l.DailyPerScope != bb.Spend{} }

func lowerCap(a, b bb.Spend) bb.Spend {
	return bb.Spend{
		Tokens: min(cmp.Or(a.Tokens, b.Tokens), cmp.Or(b.Tokens, a.Tokens)),
		Cost:   min(cmp.Or(a.Cost, b.Cost), cmp.Or(b.Cost, a.Cost)),
	}
}

// headings start the reasons for a cap on tokens and for one on cost. They name the cap and the day, so a
// retry can tell that neither has changed.
func headings(setting string, limit bb.Spend, on time.Time) (tokens, cost string) {
	date := on.Format(time.DateOnly)
	return fmt.Sprintf("%s (%d tokens) on %s: ", setting, limit.Tokens, date), fmt.Sprintf("%s (cost %g) on %s: ", setting, limit.Cost, date)
}

// over describes the cap that need would pass on top of spent, if any.
func (a account) over(spent, need bb.Usage) string {
	overTokens := a.cap.Tokens > 0 && spent.Tokens()+need.Tokens() > a.cap.Tokens
	if overCost := a.cap.Cost > 0 && spent.Cost+need.Cost > a.cap.Cost; !overTokens && !overCost {
		return ""
	}
	tokens, cost := headings(a.setting, a.cap, a.Day)
	resets := "; the cap resets at " + a.Day.Add(day).Format("2006-01-02 15:04 MST")
	if overTokens {
		return fmt.Sprintf("%s%s has spent %d tokens, and the next call may take %d%s", tokens, a.whose, spent.Tokens(), need.Tokens(), resets)
	}
	return fmt.Sprintf("%s%s has spent %.4g, and the next call may cost %.4g%s", cost, a.whose, spent.Cost, need.Cost, resets)
}

// over describes the first cap under which what has really been spent leaves no room for need.
func (all accounts) over(need bb.Usage) (reason string) {
	for _, a := range all {
		reason = cmp.Or(reason, a.over(a.Spent, need))
	}
	return reason
}

// checkPrice refuses a call that a cap on cost could not count. A team file with such a cap has prices, but
// the board's cap also binds other teams, and agents with an older file.
func (all accounts) checkPrice(call bb.Receipt) error {
	for _, a := range all {
		if call.Unpriced && a.cap.Cost > 0 {
			return bb.ErrInvalid.With("%s.cost applies on board %s, and model %.80q has no price; set model.price", a.setting, a.board, call.Model)
		}
	}
	return nil
}

// busy reports whether need must wait for calls in flight.
func (all accounts) busy(need bb.Usage) bool {
	return slices.ContainsFunc(all, func(a account) bool {
		protocol.AddUsage(&a.Spent, a.Reserved)
		return a.over(a.Spent, need) != ""
	})
}

func (all accounts) reserve(need bb.Usage) {
	for i := range all {
		protocol.AddUsage(&all[i].Reserved, need)
	}
}

func (all accounts) save(s Step) {
	for _, a := range all {
		if a.newDay {
			s.Tx.DropTallies(a.board)
		}
		s.Tx.PutTally(a.board, a.Tally)
	}
}

// chargeDay settles a call in the tallies that it was reserved in. Those of an earlier day, or of an erased scope, are gone.
func (r *run) chargeDay(c bb.Call, used bb.Usage) {
	scope := r.Scope
	if scope == "" {
		t, _ := r.Tx.Task(c.Task)
		scope = r.payingScope(t)
	}
	for _, scope := range slices.Compact([]string{"", scope}) {
		if t := r.Tx.Tally(r.Board, scope); c.ID > t.After {
			recharge(&t.Spent, &t.Reserved, c, used)
			r.Tx.PutTally(r.Board, t)
		}
	}
}

// atDailyCap reports whether the run was stopped today, by a daily cap that has not changed since.
func (r *run) atDailyCap() bool {
	if !r.StoppedForTheDay() {
		return false
	}
	caps := r.dailyCaps()
	total, _ := r.today(r.Board)
	tokens, cost := headings(dailySetting, caps.Daily, total.Day)
	scopeTokens, scopeCost := headings(scopeSetting, caps.DailyPerScope, total.Day)
	return slices.ContainsFunc([]string{tokens, cost, scopeTokens, scopeCost}, func(heading string) bool {
		return strings.HasPrefix(r.Reason, stoppedAt+heading)
	})
}

// Spending returns a board's spend today and, if scopes is set, that of the named scope or else of all that have spent.
func (s Step) Spending(board bb.Board, scopes bool, only string) []bb.Spending {
	total, isNew := s.today(board.Name)
	caps := s.Tx.Rules(board.Rules).Limits
	if last := s.run(total.Run); last != nil && !hasDailyCap(caps) {
		caps = last.dailyCaps()
	}
	describe := func(t store.Tally, limit bb.Spend) bb.Spending {
		return bb.Spending{Board: board.Name, Scope: t.Scope, Resets: t.Day.Add(day), Spent: t.Spent, Reserved: t.Reserved, Cap: limit}
	}
	all := []bb.Spending{describe(total, caps.Daily)}
	if only != "" {
		return append(all, describe(s.todayIn(board.Name, only, total), caps.DailyPerScope))
	}
	if scopes && !isNew {
		for t := range s.Tx.ScopeTallies(board.Name) {
			all = append(all, describe(t, caps.DailyPerScope))
		}
	}
	return all
}
