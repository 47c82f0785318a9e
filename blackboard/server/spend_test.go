package server_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A capped is a fixture whose clock stands at an hour before midnight until it is moved, and whose leases last for days.
type capped struct {
	*fixture
	passed atomic.Int64
}

func newCapped(t *testing.T, limits bb.Limits) *capped {
	t.Parallel()
	f := &capped{fixture: &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}}
	f.open()
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	f.attach(limits)
	return f
}

func (f *capped) open() {
	began := time.Date(2030, 1, 1, 23, 0, 0, 0, time.UTC).In(time.FixedZone("Seoul", 9*60*60))
	f.server = start(f.t, server.Options{Dir: f.dir, Lease: 100 * time.Hour, Now: func() time.Time { return began.Add(time.Duration(f.passed.Load())) }})
}

func withLimits(limits bb.Limits) bb.Rules {
	rules := team(role("writer", "goal", "answer"))
	rules.Limits = limits
	rules.Limits.Time = 1000 * time.Hour
	return rules
}

func dailyTokens(n int) bb.Limits { return bb.Limits{Daily: bb.Spend{Tokens: n}} }

func (f *capped) attach(limits bb.Limits) {
	_, err := f.Attach(f.ctx, "b", withLimits(limits))
	check(f.t, err)
}

// ticket starts a run of the attached team, and leases its task.
func (f *capped) ticket(scope string) protocol.Lease {
	f.post(bb.Entry{Kind: bb.KindGoal, Scope: scope})
	return f.lease("writer")
}

// tokensUsed costs a hundredth for each token.
func tokensUsed(n int) bb.Usage { return bb.Usage{PromptTokens: n, Cost: float64(n) / 100} }

func (f *capped) ask(lease protocol.Lease, tokens int) (bb.CallID, error) {
	return f.Reserve(f.ctx, lease.Fence, bb.Receipt{Call: bb.Call{Reserved: tokensUsed(tokens)}})
}

func (f *capped) send(lease protocol.Lease, tokens int) bb.CallID {
	f.t.Helper()
	id, err := f.ask(lease, tokens)
	check(f.t, err)
	return id
}

func (f *capped) settle(call bb.CallID, tokens int) {
	f.t.Helper()
	check(f.t, f.Settle(f.ctx, protocol.Settlement{Call: call, State: bb.CallDone, Usage: tokensUsed(tokens)}))
}

func (f *capped) pay(lease protocol.Lease, tokens int) {
	f.t.Helper()
	f.settle(f.send(lease, tokens), tokens)
}

func (f *capped) wantStop(lease protocol.Lease, tokens int, reason string) {
	f.t.Helper()
	_, err := f.ask(lease, tokens)
	wantError(f.t, err, bb.ErrLeaseLost, "limit")
	if run, err := f.Run(f.ctx, lease.Task.Run); err != nil || !run.StoppedForTheDay() || !strings.HasPrefix(run.Reason, reason) {
		f.t.Errorf("the run is %s: %q, want %q (%v)", run.State, run.Reason, reason, err)
	}
}

// wantSpending takes each row as scope=spent+reserved/cap, in tokens.
func (f *capped) wantSpending(filter bb.SpendingFilter, want ...string) {
	f.t.Helper()
	rows, err := f.Spending(f.ctx, filter)
	check(f.t, err)
	var got []string
	for _, s := range rows {
		got = append(got, fmt.Sprintf("%s=%d+%d/%d", s.Scope, s.Spent.Tokens(), s.Reserved.Tokens(), s.Cap.Tokens))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the spending is %q, want %q", got, want)
	}
}

func (f *capped) retry(lease protocol.Lease, limits bb.Limits) error {
	_, err := f.Retry(f.ctx, bb.Retry{Run: lease.Task.Run, Limits: limits})
	return err
}

var boardB = bb.SpendingFilter{Board: "b"}

func TestDailyCapsHoldWhileManyRunsReserve(t *testing.T) {
	f := newCapped(t, bb.Limits{Daily: bb.Spend{Tokens: 500}, DailyPerScope: bb.Spend{Tokens: 100}})
	var sent [8]atomic.Int64
	var agents sync.WaitGroup
	var leases []protocol.Lease
	for i := range 24 {
		leases = append(leases, f.ticket(fmt.Sprint(i%len(sent))))
	}
	for i, lease := range leases {
		agents.Go(func() {
			for {
				call, err := f.ask(lease, 10)
				if err == nil {
					sent[i%len(sent)].Add(10)
					err = f.Settle(f.ctx, protocol.Settlement{Call: call, State: bb.CallDone, Usage: tokensUsed(10)})
				}
				if err != nil && !errors.Is(err, bb.ErrBusy) {
					wantError(t, err, bb.ErrLeaseLost, "stopped at its limit")
					return
				}
			}
		})
	}
	agents.Wait()
	var total int64
	for i := range sent {
		if total += sent[i].Load(); sent[i].Load() > 100 {
			t.Errorf("scope %d spent %d", i, sent[i].Load())
		}
	}
	if total != 500 {
		t.Errorf("the board spent %d, want all of its 500", total)
	}
}

func TestDailyCallWaitsForReservationsAndStopsForSpend(t *testing.T) {
	for reason, limits := range map[string]bb.Limits{
		"limits.daily (100 tokens) on 2030-01-01: the board has spent 70 tokens, and the next call may take 60; the cap resets at 2030-01-02 00:00 UTC": dailyTokens(100),
		"limits.daily (cost 1) on 2030-01-01: the board has spent 0.7, and the next call may cost 0.6;":                                                 {Daily: bb.Spend{Cost: 1}},
		"limits.daily_per_scope (100 tokens) on 2030-01-01: the scope of e1 has spent 70 tokens":                                                        {DailyPerScope: bb.Spend{Tokens: 100}},
		"limits.daily_per_scope (cost 1) on 2030-01-01: the scope of e1 has spent 0.7":                                                                  {DailyPerScope: bb.Spend{Cost: 1}},
	} {
		t.Run(reason[:32], func(t *testing.T) {
			f := newCapped(t, limits)
			first, second := f.ticket("kim"), f.ticket("kim")
			call := f.send(first, 60)
			_, err := f.ask(second, 60)
			wantError(t, err, bb.ErrBusy, "")
			f.settle(call, 10)
			f.pay(second, 60)
			f.wantStop(first, 60, "stopped at "+reason)
			wantError(t, f.retry(first, bb.Limits{Tasks: 1000}), bb.ErrConflict, "coordinator attach --board b")
			f.passed.Add(int64(time.Hour))
			check(t, f.retry(first, bb.Limits{}))
			f.pay(f.lease("writer"), 100)
		})
	}
}

func TestDailyCapOfAScopeLeavesOthersAlone(t *testing.T) {
	f := newCapped(t, bb.Limits{DailyPerScope: bb.Spend{Tokens: 100}})
	kim := f.ticket("kim")
	f.pay(kim, 90)
	f.wantStop(kim, 11, "stopped at limits.daily_per_scope")
	f.pay(f.ticket("kim2"), 100)
	unscoped := f.ticket("")
	f.pay(unscoped, 500)

	f.post(bb.Entry{Kind: bb.KindGoal, Parent: unscoped.Task.Run, Scope: "kim"}) // as an item is
	item := f.lease("writer")
	f.pay(item, 5)
	f.wantStop(item, 6, "stopped at limits.daily_per_scope")
	f.wantSpending(boardB, "=695+0/0", "kim2=100+0/100", "kim=95+0/100")
	f.wantSpending(bb.SpendingFilter{Board: "b", Limit: 1}, "=695+0/0", "kim2=100+0/100")
	f.wantSpending(bb.SpendingFilter{Board: "b", Scope: "lee"}, "=695+0/0", "lee=0+0/100")
	f.post(bb.Entry{Board: "idle"})
	f.wantSpending(bb.SpendingFilter{}, "=695+0/0")
	_, err := f.Spending(f.ctx, bb.SpendingFilter{Board: "c"})
	wantError(t, err, bb.ErrNotFound, "no board")
	_, err = f.Spending(f.ctx, bb.SpendingFilter{Scope: "kim"})
	wantError(t, err, bb.ErrInvalid, "name the board")
}

func TestDailySpendCountsLostCallsAndOutlivesRestartsAndPrunes(t *testing.T) {
	f := newCapped(t, dailyTokens(100))
	lease := f.ticket("kim")
	call := f.send(lease, 60)
	check(t, f.server.Close())
	f.open()
	f.wantSpending(boardB, "=0+60/100", "kim=0+60/0")
	_, err := f.Cancel(f.ctx, lease.Task.Run)
	check(t, err)
	f.wantSpending(boardB, "=60+0/100", "kim=60+0/0")
	f.settle(call, 25)
	f.passed.Add(int64(time.Minute))
	if pruned, err := f.Prune(f.ctx, bb.Pruning{OlderThan: time.Second}); err != nil || pruned.Calls != 1 {
		t.Fatalf("pruned %+v: %v", pruned, err)
	}
	f.wantSpending(boardB, "=25+0/100", "kim=25+0/0")
	f.wantSound()
}

func TestDailySpendCountsACallOnTheDayItBegan(t *testing.T) {
	f := newCapped(t, dailyTokens(100))
	kim, lee := f.ticket("kim"), f.ticket("lee")
	early, late := f.send(kim, 40), f.send(kim, 40)
	f.pay(lee, 20)
	f.passed.Add(int64(time.Hour))
	f.settle(early, 40)
	f.wantSpending(boardB, "=0+0/100")
	today := f.send(kim, 100)
	f.settle(late, 40)
	f.wantSpending(boardB, "=0+100/100", "kim=0+100/0") // and lee's row is gone

	f.passed.Add(-int64(time.Minute)) // as the clock of a new leader may
	f.settle(today, 90)
	f.pay(kim, 10)
	f.wantStop(kim, 1, "stopped at limits.daily (100 tokens) on 2030-01-02")
}

func TestDailyCapIsThatOfTheTeamAsAttachedNow(t *testing.T) {
	f := newCapped(t, bb.Limits{})
	lease := f.ticket("")
	f.pay(lease, 80)
	f.attach(dailyTokens(100))
	f.wantStop(lease, 30, "stopped at limits.daily (100 tokens)")
	wantError(t, f.retry(lease, dailyTokens(200)), bb.ErrConflict, "coordinator attach")

	second := f.ticket("")
	f.attach(dailyTokens(200))
	f.pay(second, 30)
	check(t, f.retry(lease, bb.Limits{}))
	f.pay(f.lease("writer"), 30)
	f.attach(bb.Limits{})
	f.pay(second, 1000)
}

func TestDailyCapOfARunsOwnRulesOnlyTightensTheBoards(t *testing.T) {
	f := newCapped(t, dailyTokens(100))
	own := func(tokens int) protocol.Lease {
		f.begin(withLimits(dailyTokens(tokens)), bb.Entry{})
		return f.lease("writer")
	}
	f.wantStop(own(0), 101, "stopped at limits.daily (100 tokens)")
	f.wantStop(own(500), 101, "stopped at limits.daily (100 tokens)")
	lease := own(50)
	f.wantStop(lease, 51, "stopped at limits.daily (50 tokens)")
	check(t, f.retry(lease, dailyTokens(60)))
	f.pay(f.lease("writer"), 51)

	f.attach(bb.Limits{})
	f.wantStop(own(70), 20, "stopped at limits.daily (70 tokens)")
	f.wantSpending(boardB, "=51+0/70")
}

func TestDailySpendLeavesOutReusedCalls(t *testing.T) {
	f := newCapped(t, dailyTokens(100))
	lease := f.ticket("")
	call := f.send(lease, 100)
	f.settle(call, 100)
	f.finish(lease, bb.Entry{Text: "Done."})
	_, err := f.Rerun(f.ctx, protocol.Rerun{Run: lease.Task.Run, Rules: withLimits(dailyTokens(100))})
	check(t, err)
	_, err = f.Reuse(f.ctx, f.lease("writer").Fence, bb.Receipt{Call: bb.Call{Reuses: call, State: bb.CallDone, Reserved: tokensUsed(100)}})
	check(t, err)
	f.wantSpending(boardB, "=100+0/100")
}

func TestDailyCapOnCostRefusesACallWithNoPrice(t *testing.T) {
	f := newCapped(t, bb.Limits{DailyPerScope: bb.Spend{Cost: 1}})
	unpriced := bb.Receipt{Call: bb.Call{Model: "m"}, Unpriced: true}
	_, err := f.Reserve(f.ctx, f.ticket("kim").Fence, unpriced)
	wantError(t, err, bb.ErrInvalid, `limits.daily_per_scope.cost applies on board b, and model "m" has no price`)
	_, err = f.Reserve(f.ctx, f.ticket("").Fence, unpriced)
	check(t, err)
	_, err = f.Attach(f.ctx, "b", withLimits(dailyTokens(-1)))
	wantError(t, err, bb.ErrInvalid, "negative")
}
