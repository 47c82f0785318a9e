package schedule

import (
	"fmt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// The serial runs of one team, board and scope take turns. One at a time has tasks for agents,
// and the tasks of the others are queued. A run gives up its turn when it ends or waits for a person.

// heldReason is the stored reason of a held run. [Step.InTheWay] says more.
const heldReason = "a person has taken over the conversation"

func takesTurns(rules bb.Rules, scope string) bool {
	return rules.Serial == bb.SerialAll || rules.Serial == bb.SerialScoped && scope != ""
}

// hasTurn reports whether the run's tasks may be worked now. While no run is working, all that have tasks
// are held, so the run need only not be held itself.
func (r *run) hasTurn() bool {
	if !r.Serial {
		return true
	}
	working, _ := r.Tx.FirstTurn(r.Run, store.Working, 0)
	return working == r.ID || working == 0 && !r.isHeld()
}

// isHeld reports whether an earlier run has been handed over to a person.
func (r *run) isHeld() bool {
	_, place := r.Tx.FirstTurn(r.Run, store.HandedOver, 0)
	return place != 0 && place < r.Place()
}

// openEscalation returns the first task of the run whose escalation is in the inbox, or zero.
func (r *run) openEscalation() bb.TaskID {
	if r.Escalated == 0 {
		return 0
	}
	for t := range r.Tx.Tasks(r.ID, 0) {
		if t.State == bb.TaskEscalated && r.whyClosed(t, r.Run) == "" {
			return t.ID
		}
	}
	return 0
}

// PassTurn brings the runs that take turns with the given one up to date with its change or removal. It holds
// or lets go of those that a handover concerns, and starts the next if none is working.
func (s Step) PassTurn(of bb.Run) {
	for {
		_, handover := s.Tx.FirstTurn(of, store.HandedOver, 0)
		if id, place := s.Tx.FirstTurn(of, store.Held, 0); id != 0 && (handover == 0 || place <= handover) {
			s.run(id).put()
		} else if id, _ := s.Tx.FirstTurn(of, store.Queued, handover); id != 0 && handover != 0 {
			s.run(id).put()
		} else if !s.startNext(of) {
			return
		}
	}
}

// startNext gives the turn to the earliest queued run, and reports whether it could.
func (s Step) startNext(of bb.Run) bool {
	working, _ := s.Tx.FirstTurn(of, store.Working, 0)
	next, _ := s.Tx.FirstTurn(of, store.Queued, 0)
	if working != 0 || next == 0 {
		return false
	}
	r := s.run(next)
	for _, t := range r.openTasks() {
		if t.State == bb.TaskQueued {
			r.offer(&t)
		}
	}
	r.put()
	return true
}

// InTheWay returns the run that a queued or held one waits for, and says so. For any other it returns zero.
func (s Step) InTheWay(waits bb.Run) (_ bb.EntryID, reason string) {
	switch {
	case waits.OnHold:
		id, _ := s.Tx.FirstTurn(waits, store.HandedOver, 0)
		if r := s.run(id); r != nil {
			return id, fmt.Sprintf("%s in task %s of run %s, and has yet to reply to it or dismiss it", heldReason, r.openEscalation(), id)
		}
	case waits.Queued > 0:
		id, _ := s.Tx.FirstTurn(waits, store.Working, 0)
		return id, "waiting for its turn behind run " + id.String()
	}
	return 0, waits.Reason
}
