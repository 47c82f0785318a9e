package store

import (
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAnOutdatedEntryIsAsOldAsItsEnd(t *testing.T) {
	s, now := open(t, newPath(t), ""), time.Now()
	defer s.Close()
	const day = 24 * time.Hour
	check(t, s.Write(func(tx *Tx) error {
		for _, age := range []time.Duration{0, 40 * day, 20 * day, time.Minute} {
			e := bb.Entry{ID: tx.NextEntryID(), Board: "b", Kind: "note", Time: now.Add(-900 * day)}
			tx.AddEntry(&e)
			e.Retracted = true
			if tx.EndEntry(e); age == 0 { // as the first release left it
				tx.save(entries, idKey(e.ID), e)
			} else {
				tx.NoteEnding(now.Add(-age))
			}
		}
		tx.PutBoard(bb.Board{Name: "b", Updated: now})
		return nil
	}))
	for _, step := range []struct {
		age  time.Duration
		want int
	}{{50 * day, 0}, {30 * day, 2}, {30 * day, 0}, {day, 1}, {time.Second, 1}} {
		if n, err := s.Prune(t.Context(), bb.Pruning{OlderThan: step.age}, now); err != nil || n.Outdated != step.want {
			t.Errorf("at %v: %+v and %v, want %d", step.age, n, err, step.want)
		}
	}
	wantSound(t, s)
}

func TestARunThatIsRetriedDuringAPruneStays(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error {
		retried, other := addRun(tx, "retried", time.Time{}), addRun(tx, "other", time.Time{})
		plan := newPlan([]bb.EntryID{retried.ID, other.ID}, tx.Seq(), "", time.Now())
		plan.advance(tx)
		run, _ := tx.Run(retried.ID)
		run.State = bb.RunRunning
		tx.PutRun(run)
		if done, groups := plan.advance(tx), plan.deletable(); !done || len(groups) != 1 || groups[0] != other.ID {
			t.Errorf("%v would go", groups)
		}
		return nil
	}))
}
