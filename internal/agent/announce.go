package agent

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// selfFor is the agent as it is listed while it works one run, or all if run is zero.
// One agent may work several runs at once, so each listing has an id of its own.
func (a *Agent) selfFor(run bb.EntryID) bb.Agent {
	self := a.self
	if self.Run = run; run != 0 {
		self.ID += "-" + run.String()
	}
	return self
}

// withSuffix makes an id unique.
func withSuffix(id string) string { return id + "-" + strings.ToLower(rand.Text()[:4]) }

// Expect calls start, which posts a run that the agent is going to work. The agent is listed from before
// that until unlist is called, so an agent with another version of the team file does not get in first.
// A nil Agent only calls start.
func (a *Agent) Expect(ctx context.Context, client *bb.Client, start func() (bb.Run, error)) (run bb.Run, unlist func(), err error) {
	if a == nil {
		run, err = start()
		return run, func() {}, err
	}
	anyRun := a.self // since the run has no id yet
	anyRun.ID = withSuffix(anyRun.ID)
	unlistAnyRun, err := list(ctx, protocol.Of(client), anyRun)
	if err != nil {
		return run, nil, err
	}
	defer unlistAnyRun()
	if run, err = start(); err != nil {
		return run, nil, err
	}
	unlist, _ = list(ctx, protocol.Of(client), a.selfFor(run.ID)) // working the run meets the same error
	return run, unlist, nil
}

// list puts an agent on the coordinator's list at once, and keeps it there until unlist is called.
func list(ctx context.Context, board protocol.Client, self bb.Agent) (unlist func(), err error) {
	if err := board.Announce(ctx, self); err != nil {
		return func() {}, err
	}
	ctx, stop := context.WithCancel(ctx)
	var listed sync.WaitGroup
	listed.Go(func() {
		if timing.Sleep(ctx, protocol.AnnounceEvery) == nil {
			board.KeepListed(ctx, self, nil)
		}
		leave(ctx, board, self)
	})
	return func() { stop(); listed.Wait() }, nil
}

// announce keeps the agent on the coordinator's list, and logs when that
// starts and stops working.
func (a *Agent) announce(ctx context.Context, board protocol.Client, self bb.Agent) {
	var was *bool
	board.KeepListed(ctx, self, func(connected bool) {
		switch {
		case was != nil && *was == connected:
		case connected:
			a.log.Info("connected", zap.String("agent", self.ID), zap.String("team", self.Team), zap.String("file", self.File), zap.Strings("roles", self.Roles))
		default:
			a.log.Info("waiting for a coordinator; start one with: coordinator serve")
		}
		was = &connected
	})
	leave(ctx, board, self)
}

// leave takes an agent off the list, even if ctx has ended.
func leave(ctx context.Context, board protocol.Client, self bb.Agent) {
	ctx, cancel := timing.Outlive(ctx, time.Second/4)
	defer cancel()
	self.Slots = 0
	_ = board.Announce(ctx, self) // or it drops off the list in a few seconds
}
