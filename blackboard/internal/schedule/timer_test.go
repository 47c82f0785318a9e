package schedule_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const oneDay = 24 * time.Hour

func waitTimer(name string, after time.Duration, since, unless, posts string) bb.Timer {
	return bb.Timer{Name: name, After: after, Since: []string{since}, Unless: []string{unless}, Post: bb.TimerPost{Kind: posts, Text: "Time."}}
}

var (
	nudgeTimer = waitTimer("nudge", oneDay, "answer", "goal", "silence")
	dailyTimer = bb.Timer{Name: "daily", Cron: "0 9 * * 1-5", Zone: "Asia/Seoul", Post: bb.TimerPost{Kind: "goal", Text: "Sum up."}}
)

func timedRules(timers ...bb.Timer) bb.Rules {
	return bb.Rules{Team: "team", Result: "answer", Timers: timers, Roles: []bb.Role{{Name: "clerk", When: []string{"goal", "silence"}, Writes: "answer"}}}
}

// A timedDesk is a board whose team answers goals and silences. It starts on a Tuesday, at 09:00 in Seoul.
type timedDesk struct {
	*world
	reported uint64 // the last entry that wait has looked at
}

func newTimedDesk(t *testing.T, timers ...bb.Timer) *timedDesk {
	t.Parallel()
	d := &timedDesk{world: newWorld(t)}
	d.attach(timers...)
	return d
}

func (d *timedDesk) do(fn func(schedule.Step) error) {
	d.t.Helper()
	if err := d.step(fn); err != nil {
		d.t.Fatal(err)
	}
}

func (d *timedDesk) attach(timers ...bb.Timer) {
	d.do(func(s schedule.Step) error { return s.Attach("b", timedRules(timers...)) })
}

func (d *timedDesk) goal(scope string) (id bb.EntryID) {
	d.do(func(s schedule.Step) (err error) {
		id, err = s.Post(bb.Write{Entry: bb.Entry{Board: "b", Kind: "goal", Scope: scope, Text: "Hello."}})
		return err
	})
	return id
}

// answer works the ready task of a run, and returns what it wrote.
func (d *timedDesk) answer(run bb.EntryID) (id bb.EntryID) {
	d.do(func(s schedule.Step) error {
		t, _ := s.Lease(bb.Agent{ID: "a", Team: "team", Roles: []string{"clerk"}}, run)
		err := s.Finish(protocol.Fence{Task: t.ID, Token: t.Token}, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "Yes."}}}})
		done, _ := s.Tx.Run(run)
		id = done.Result
		return err
	})
	return id
}

func (d *timedDesk) turn(scope string) bb.EntryID { return d.answer(d.goal(scope)) }

// wait moves the clock, ticks until nothing is written, and answers the runs that timers start.
// It wants these firings, each as timer/scope, and returns their entries.
func (d *timedDesk) wait(by time.Duration, want ...string) (fired []bb.Entry) {
	d.t.Helper()
	d.now = d.now.Add(by)
	for d.tick() {
	}
	var got []string
	d.read(func(tx *store.Tx) {
		for e := range tx.Entries("b", 0, d.reported) {
			if name, found := strings.CutPrefix(e.Author, bb.TimerPrefix); found {
				got, fired = append(got, name+"/"+e.Scope), append(fired, e)
			}
			d.reported = uint64(e.ID)
		}
	})
	if !slices.Equal(got, want) {
		d.t.Fatalf("at %s: fired %q, want %q", d.now, got, want)
	}
	for _, e := range fired {
		if e.Run != 0 {
			d.answer(e.Run)
		}
	}
	d.checkInvariants()
	return fired
}

func (d *timedDesk) tick() (wrote bool) {
	d.do(func(s schedule.Step) error { s.Tick(); wrote = s.Tx.Dirty(); return nil })
	return wrote
}

func TestTimerNudgesEachSilentScopeOnce(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer)
	d.turn("silent")
	d.turn("talks")
	d.turn("waits")
	d.wait(time.Hour)
	d.turn("talks")
	d.goal("waits")
	d.wait(23*time.Hour - time.Nanosecond)
	e := d.wait(time.Nanosecond, "nudge/silent")[0]
	if want := "(at Wed 2030-01-02 00:00 UTC; no goal since the answer of Tue 2030-01-01 00:00 UTC)"; e.Title != want || e.Kind != "silence" || e.Run != e.ID {
		t.Errorf("it posted %+v", e)
	}
	d.wait(time.Hour, "nudge/talks")
	d.wait(30 * oneDay) // though each nudge was answered
	d.turn("silent")
	d.turn("")
	d.wait(oneDay, "nudge/", "nudge/silent")
}

func TestTimerSparesACustomerWhoWaitsForAnAnswer(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer)
	first, second := d.goal("a"), d.goal("a")
	d.answer(first)
	d.wait(2 * oneDay)
	d.answer(second)
	d.wait(oneDay, "nudge/a")

	slow := d.goal("a")
	d.turn("a")
	d.wait(time.Hour)
	d.answer(slow)
	d.wait(23 * time.Hour)
	d.wait(time.Hour, "nudge/a")
}

func TestTimersLeadToEachOtherButNeverLoop(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer, waitTimer("again", 2*oneDay, "answer", "goal", "silence"), waitTimer("close", 5*oneDay, "silence", "goal", "closed"))
	d.turn("a")
	d.wait(oneDay, "nudge/a")
	d.wait(oneDay, "again/a")
	if e := d.wait(5*oneDay, "close/a")[0]; !slices.Equal(e.Tags, []string{"timer:again", "timer:close"}) {
		t.Errorf("its tags are %q", e.Tags)
	}
	d.wait(30 * oneDay)

	d.turn("a")
	d.wait(3*oneDay, "nudge/a", "again/a") // after an outage
	d.wait(30*oneDay, "close/a")
	d.wait(30 * oneDay)
}

func TestTimerGoalIsNotTheCustomers(t *testing.T) {
	d := newTimedDesk(t, waitTimer("ask", oneDay, "answer", "goal", "goal"), waitTimer("close", 3*oneDay, "answer", "goal", "closed"))
	d.turn("a")
	d.wait(oneDay, "ask/a")
	d.wait(2*oneDay, "close/a")
	d.wait(30 * oneDay)
}

func TestTimerCanWaitForWhatACronsRunWrites(t *testing.T) {
	d := newTimedDesk(t, dailyTimer, waitTimer("chase", time.Hour, "answer", "signoff", "late"))
	d.wait(oneDay, "daily/")
	d.wait(time.Hour, "chase/")
}

func TestTimerThatIsDisarmedInTheSameTickDoesNotFire(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer, waitTimer("close", time.Hour, "answer", "goal", "closed"), waitTimer("survey", 2*time.Hour, "answer", "closed", "survey"))
	d.turn("a")
	d.wait(oneDay, "close/a", "nudge/a")
}

func TestTimerCronFiresOnceForAllThatItMissed(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer, dailyTimer)
	d.wait(oneDay - time.Second)
	if e := d.wait(time.Second, "daily/")[0]; e.Title != "(at Wed 2030-01-02 09:00 KST)" {
		t.Error(e.Title)
	}
	d.close()
	d.open()
	d.now = d.now.Add(10 * oneDay)
	d.attach(nudgeTimer, dailyTimer)
	if e := d.wait(0, "daily/")[0]; e.Title != "(at Sat 2030-01-12 09:00 KST; it was due on Thu 2030-01-03 09:00 KST)" {
		t.Error(e.Title)
	}
	d.wait(oneDay) // its answer is no customer's
	d.wait(oneDay, "daily/")
}

func TestTimerFollowsRetractionsAndCorrections(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer)
	retracted, corrected, both := d.turn("retracted"), d.turn("corrected"), d.turn("both")
	d.wait(time.Hour)
	d.do(func(s schedule.Step) error { return s.Retract(retracted) })
	d.do(func(s schedule.Step) (err error) {
		_, err = s.Correct(bb.Correction{Entry: corrected, Text: "No."})
		return err
	})
	d.do(func(s schedule.Step) (err error) {
		both, err = s.Correct(bb.Correction{Entry: both, Text: "No."})
		return err
	})
	d.do(func(s schedule.Step) error { return s.Retract(both) })
	renamed := nudgeTimer
	renamed.Name = "new"
	d.attach(nudgeTimer, renamed) // one that comes later sees the same
	d.wait(23*time.Hour, "new/corrected", "nudge/corrected")
}

func TestTimerIgnoresImportsAndReruns(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer)
	old, rerun := d.goal("old"), d.goal("rerun")
	d.answer(old)
	d.wait(oneDay, "nudge/old")
	d.answer(rerun)
	d.wait(time.Hour)
	for _, run := range []bb.EntryID{old, rerun} {
		d.do(func(s schedule.Step) (err error) {
			run, err = s.StartRerun(protocol.Rerun{Run: run, Rules: timedRules()})
			return err
		})
		d.answer(run)
	}
	lastYear := d.now.AddDate(-1, 0, 0)
	for _, batch := range []bb.Import{
		{Entries: []bb.Entry{{Kind: "answer", Scope: "undated", Key: "a"}, {Kind: "goal", Scope: "rerun", Time: lastYear}}},
		{Entries: []bb.Entry{{Kind: "answer", Scope: "dated", Time: lastYear}, {Kind: "answer", Scope: "woken", Time: d.now.Add(-time.Hour)}}, Wake: true},
	} {
		batch.Board = "b"
		d.do(func(s schedule.Step) (err error) { _, err = s.Import(batch); return err })
	}
	d.attach(nudgeTimer, waitTimer("new", oneDay, "answer", "goal", "other"))
	d.wait(0, "new/old")
	d.wait(23*time.Hour, "new/rerun", "nudge/rerun", "new/woken", "nudge/woken")
	d.wait(30 * oneDay)
}

func TestTimerAttachedChangedAndRemoved(t *testing.T) {
	d := newTimedDesk(t)
	d.turn("old")
	d.turn("spoke")
	d.goal("spoke")
	d.wait(2 * oneDay)
	d.turn("recent")
	timer := nudgeTimer
	d.attach(timer)
	d.wait(0, "nudge/old")
	d.attach(timer)
	timer.After = 2 * time.Hour
	d.attach(timer)
	d.wait(time.Hour)
	timer.Name = "renamed"
	d.attach(timer)
	d.now = d.now.Add(time.Hour)
	timer.Post.Text = "Other words."
	d.attach(timer)
	if e := d.wait(0, "renamed/recent")[0]; e.Text != timer.Post.Text {
		t.Error(e.Text)
	}

	d.turn("")
	d.turn("a")
	cron := dailyTimer
	cron.Name = timer.Name
	d.attach(cron)
	d.wait(oneDay, "renamed/")
	d.attach()
	d.wait(30 * oneDay)
	d.read(func(tx *store.Tx) {
		if tx.HasTimers("b") {
			t.Error("the board still has timers")
		}
	})
}

func TestTimerForgotten(t *testing.T) {
	d := newTimedDesk(t, nudgeTimer, dailyTimer)
	for _, scope := range []string{"", "a", "ab"} {
		d.turn(scope)
	}
	d.do(func(s schedule.Step) error { s.Tx.ForgetTimers("b", "a"); s.Tx.ForgetTimers("b", ""); return nil })
	d.wait(oneDay, "daily/", "nudge/ab")
}

// postInScopes gives each of n scopes an entry of that kind.
func postInScopes(s schedule.Step, kind string, from, n int) error {
	for i := from; i < from+n; i++ {
		if _, err := s.Post(bb.Write{Entry: bb.Entry{Board: "b", Kind: kind, Scope: fmt.Sprintf("s%06d", i), Text: "Hello."}}); err != nil {
			return err
		}
	}
	return nil
}

func TestTimerWorkOnALargeBoardIsSpreadOverTicks(t *testing.T) {
	d := newTimedDesk(t, waitTimer("old", time.Minute, "answer", "reply", "other"))
	d.do(func(s schedule.Step) error { return postInScopes(s, "answer", 0, 1200) })
	d.do(func(s schedule.Step) error { return postInScopes(s, "reply", 600, 600) })
	d.attach(waitTimer("new", oneDay, "answer", "reply", "quiet"))
	d.now = d.now.Add(time.Hour)
	d.tick()
	d.close()
	d.open()
	d.do(func(s schedule.Step) error { return postInScopes(s, "reply", 250, 350) }) // while it catches up
	d.wait(0)

	d.now = d.now.Add(oneDay)
	if d.tick(); len(d.changes) != 100 {
		t.Errorf("one tick made %d changes", len(d.changes))
	}
	var want []string
	for i := range 250 {
		want = append(want, fmt.Sprintf("new/s%06d", i))
	}
	d.wait(0, want...)
}

func BenchmarkIdleTick(b *testing.B) {
	for _, timers := range []int{0, 100_000} {
		b.Run(fmt.Sprint(timers), func(b *testing.B) {
			file, err := store.Open(filepath.Join(b.TempDir(), "board.db"), "", func([]bb.Change) {})
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			step := func(fn func(schedule.Step) error) {
				if err := file.Write(func(tx *store.Tx) error { return fn(schedule.Step{Tx: tx, Now: time.Now(), Term: term}) }); err != nil {
					b.Fatal(err)
				}
			}
			for i := 0; i < timers; i += 1000 {
				step(func(s schedule.Step) error { return s.Attach("b", timedRules(nudgeTimer)) })
				step(func(s schedule.Step) error { return postInScopes(s, "answer", i, 1000) })
			}
			for b.Loop() {
				step(func(s schedule.Step) error { s.Tick(); return nil })
			}
		})
	}
}
