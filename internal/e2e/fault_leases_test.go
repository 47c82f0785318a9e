//go:build unix

package e2e

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// heldRules make runs of one task, which only the test's own clients lease.
var heldRules = bb.Rules{Team: "held", Result: "answer", Roles: []bb.Role{{Name: "holder", When: []string{bb.KindGoal}, Writes: "answer", Attempts: 1000}}}

type verb string

const (
	grant   verb = "grant"
	renew   verb = "renew"
	release verb = "release"
	finish  verb = "finish"
	inspect verb = "inspect" // reads whose result is on the board; token 0 is nobody's
)

type leaseOp struct {
	verb             verb
	token            uint64
	called, returned time.Duration
}

// A tenure is the state of one task's lease.
type tenure struct {
	token, winner uint64
	held          bool
	safeUntil     time.Duration // it cannot run out before this, and may at any time after
}

func stepLease(now tenure, op leaseOp, got answer) (tenure, bool) {
	mayBeFree := !now.held || op.returned >= now.safeUntil
	term := op.called + faultLease*9/10 // the coordinator goes by the wall clock, which drifts
	switch {
	case op.verb == inspect:
		return now, op.token == now.winner
	case op.verb == grant: // a token is skipped if its grant reached nobody
		return tenure{token: op.token, held: true, safeUntil: term}, mayBeFree && now.winner == 0 && op.token > now.token
	case !now.held || op.token != now.token:
		return now, got != accepted
	case got == refused:
		return tenure{token: now.token}, mayBeFree
	case op.verb == release:
		return tenure{token: now.token}, true
	case op.verb == finish:
		return tenure{token: now.token, winner: op.token}, true
	}
	now.safeUntil = max(now.safeUntil, term)
	return now, true
}

// holdLease leases a task and treats it well or badly. It also plays the holder
// before it, who comes back and does not know that it was replaced.
func (l *load) holdLease(board *bb.Client, dice *rand.Rand) {
	called := clock()
	lease, err := protocol.Of(board).Lease(l.ctx, bb.Agent{ID: "holder", Team: heldRules.Team, Roles: []string{"holder"}, Slots: 1})
	if err != nil {
		l.unexpected(err)
		return
	}
	task, token := lease.Fence.Task, lease.Fence.Token
	l.leases.add(task.String(), called, leaseOp{grant, token, called, clock()}, accepted)

	do := func(v verb, token uint64) {
		dawdle(l.ctx, dice, 100*time.Millisecond)
		fence, called := protocol.Fence{Task: task, Token: token}, clock()
		got := l.try(dice, func(ctx context.Context) error {
			if v == renew {
				return protocol.Of(board).Renew(ctx, fence)
			}
			result := bb.Write{Entry: bb.Entry{Text: strconv.FormatUint(token, 10)}}
			return protocol.Of(board).Finish(ctx, fence, protocol.Outcome{Release: v == release, Entries: []bb.Write{result}})
		})
		l.leases.add(task.String(), called, leaseOp{v, token, called, clock()}, got)
	}
	if token > 1 {
		do([]verb{renew, release, finish}[dice.IntN(3)], token-1)
	}
	do(renew, token)
	if dice.IntN(4) == 0 {
		dawdle(l.ctx, dice, 2*faultLease)
	}
	do([]verb{release, finish}[dice.IntN(2)], token)
}

// leasesAreLinearizable ends each history with the result that the board holds.
// The lease of a run that the test cancelled ended after its last operation.
func (a *audit) leasesAreLinearizable(h *history) {
	for _, task := range a.tasks {
		if task.Team != heldRules.Team {
			continue
		}
		var winner uint64
		for _, id := range task.Outputs {
			winner, _ = strconv.ParseUint(a.entries[id].Text, 10, 64)
		}
		h.add(task.ID.String(), a.began, leaseOp{verb: inspect, token: winner}, accepted)
	}
	linearizable(a, "leases", h, stepLease)
}
