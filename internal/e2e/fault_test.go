//go:build unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

var (
	faultSeed  = flag.Uint64("seed", 0, "the seed of TestFaults (default: a random one)")
	faultCount = flag.Int("faults", 4*len(faults), "how many faults must take effect in TestFaults, in equal shares of each kind")
)

// A fault harms a rig once and mends what would not mend itself. It reports
// whether the harm was real: an agent that was idle has lost nothing.
type fault struct {
	name   string
	inject func(*rig, *rand.Rand) (tookEffect bool)
}

var faults = []fault{
	{"agent killed", (*rig).killAgent},
	{"agent killed inside a tool", (*rig).killAgentInTool},
	{"agent paused past its lease", (*rig).pauseAgent},
	{"coordinator killed", (*rig).killCoordinator},
	{"coordinator killed in an erasure", (*rig).killInErasure},
	{"coordinator killed in a migration", (*rig).killInMigration},
	{"NATS restarted", (*rig).restartNATS},
	{"notifications dropped", (*rig).dropNotifications},
	{"notifications repeated", (*rig).repeatNotifications},
	{"reply lost after commit", (*rig).loseReply},
}

// roundsPerRig bounds a board's size. Each erasure copies the whole board, so with one
// board the test's time would grow with the square of its faults.
const roundsPerRig = 25

// TestFaults harms real processes under load, and then holds the board against
// all that its clients were told. docs/development/faults.md describes it.
func TestFaults(t *testing.T) {
	seed := *faultSeed
	if seed == 0 {
		seed = rand.Uint64N(1e9) + 1
	}
	t.Logf("go test ./internal/e2e -run 'TestFaults$' -v -seed %d -faults %d", seed, *faultCount)
	t.Parallel()
	dice, sums := rand.New(rand.NewPCG(seed, 0)), new(totals)
	t.Cleanup(func() { t.Log(sums) })

	rounds := max((*faultCount+len(faults)-1)/len(faults), 1)
	for n := 0; n*roundsPerRig < rounds; n++ {
		dice := fork(dice)
		t.Run(fmt.Sprint("rig", n+1), func(sub *testing.T) {
			s := newSite(sub) // which waits until fewer than -parallel rigs are at work
			if t.Failed() {
				sub.Skip("another rig has failed")
			}
			newRig(s, sums).test(dice, min(roundsPerRig, rounds-n*roundsPerRig))
		})
	}
}

func (r *rig) test(dice *rand.Rand, share int) {
	l := r.startLoad(dice)
	p := startPerson(r, l, fork(dice))
	r.storm(dice, share)
	l.finish()
	p.stop()

	a := newAudit(r.t, r.client(), r.totals)
	a.writesLandedOnce(l)
	a.resultsLandedOnce()
	a.gathersFiredOnce()
	a.runsEnded()
	a.actionsHappenedOnce(r.ledger(), p.questions)
	a.everyReplyWasUsed(p.questions, r.toolKills)
	a.retriesKeptFinishedWork(l)
	a.rerunsReusedCalls(l)
	a.turnsKeptOrder()
	a.turnsSawThePast()
	a.nudgesFiredOnce()
	a.cronFiredOnce()
	a.erasuresTookNoMore(l.erasures)
	a.spendAddsUp(len(r.model.Requests()), l.erasures)
	a.freeCallsWereUnsent(r.board, r.model.Requests())
	a.watchersSawTheLog(l.watchers, l.erasures)
	a.keysAreLinearizable(&l.keys)
	a.leasesAreLinearizable(&l.leases)

	r.coordinator.kill()
	r.wantErased(l.erasures...)
	r.run("verify", boardFile)
	r.migration.audit()
}

// storm injects faults until each kind has taken effect share times. A round
// starts one of each at random moments, so that they overlap.
func (r *rig) storm(dice *rand.Rand, share int) {
	effects := make([]int, len(faults))
	for round := 0; round < 3*share+30 && !r.t.Failed(); round++ {
		var all sync.WaitGroup
		for i, f := range faults {
			if dice := fork(dice); effects[i] < share {
				all.Go(func() {
					dawdle(r.t.Context(), dice, faultLease)
					if f.inject(r, dice) {
						effects[i]++
					}
				})
			}
		}
		all.Wait()
	}
	stopped := r.t.Failed()
	for i, f := range faults {
		r.totals.add("Faults", "in all", effects[i])
		r.totals.add("Faults of each kind", f.name, effects[i])
		if effects[i] < share && !stopped {
			r.t.Errorf("%q took effect %d times, want %d", f.name, effects[i], share)
		}
	}
}

// fork returns dice for another goroutine, whose throws do not depend on timing.
func fork(dice *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(dice.Uint64(), 0)) }

func upTo(dice *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(most)))
}

// dawdle spreads events over time. No check depends on how long it takes.
func dawdle(ctx context.Context, dice *rand.Rand, most time.Duration) {
	select {
	case <-time.After(upTo(dice, most)):
	case <-ctx.Done():
	}
}
