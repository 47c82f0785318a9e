package roles

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
)

const announceEvery = time.Second

// AgentOptions configure an agent. The zero value works every role.
type AgentOptions struct {
	// Roles are the ones to hold. Default: all that it can work.
	Roles []string
	// Funcs work the roles that have "engine: external", by name.
	Funcs map[string]Func
	// Tools are the tools that have "engine: external", by name.
	Tools map[string]ToolFunc
	// Slots is how many tasks it works at once. Default: 8.
	Slots int
	// Drain is how long tasks may go on once the agent is told to stop. What is
	// unfinished then is handed back, and another agent starts it afresh.
	Drain time.Duration
	// Layout, if set, overrides how every role is shown its sources, to compare one with another.
	Layout *contextview.Layout
	// Metrics, if set, is given the agent's metrics.
	Metrics prometheus.Registerer
	// Logger defaults to none.
	Logger *zap.Logger
}

// An Agent works a team's tasks. All that it does is kept on the board.
type Agent struct {
	team      *Team
	self      bb.Agent
	funcs     map[string]Func
	tools     map[string]ToolFunc
	drain     time.Duration
	log       *zap.Logger
	endpoints endpoints
	embedder  *embedder // nil if the team has no embeddings
	layout    *contextview.Layout
	meters    meters
	warned    sync.Map     // digests of team files that differ from ours
	toldFull  atomic.Int64 // when it last warned of a full disk, in Unix seconds
}

// NewAgent checks that the roles can be worked here. It makes no request.
func NewAgent(team *Team, o AgentOptions) (*Agent, error) {
	if o.Slots < 0 {
		return nil, bb.ErrInvalid.With("an agent cannot have %d slots", o.Slots)
	}
	var err error
	if o.Roles, err = team.hold(o); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	id := fmt.Sprintf("%s-%d-%s", cmp.Or(host, "agent"), os.Getpid(), strings.ToLower(rand.Text()[:4]))
	a := &Agent{
		team: team, drain: o.Drain, log: cmp.Or(o.Logger, zap.NewNop()), layout: o.Layout,
		funcs: maps.Clone(o.Funcs), tools: maps.Clone(o.Tools),
		self: bb.Agent{ID: id, Team: team.rules.Team, Roles: o.Roles, Slots: cmp.Or(o.Slots, 8)},
	}
	for _, name := range o.Roles {
		for _, m := range team.roles[name].models() {
			if _, err := a.endpoints.open(m); err != nil || m.unconfigured() != nil {
				return nil, bb.ErrInvalid.With("role %s: %v", name, cmp.Or(err, m.unconfigured()))
			}
		}
	}
	if a.meters, err = newMeters(a.self, o.Metrics); err != nil {
		return nil, err
	}
	a.embedder, err = a.endpoints.openEmbedder(team.embeddings)
	return a, err
}

// Work leases and works tasks until ctx ends, and then returns nil. It waits for
// a coordinator, and outlives its restarts.
func (a *Agent) Work(ctx context.Context, board *bb.Client) error { return a.WorkOn(ctx, board, 0) }

// WorkOn is Work for the tasks of one run.
func (a *Agent) WorkOn(ctx context.Context, board *bb.Client, run bb.EntryID) error {
	self := a.self
	self.Run = run
	servers := a.team.servers()
	defer servers.close()
	var busy sync.WaitGroup
	defer busy.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	busy.Go(func() { a.announce(ctx, board, self) })

	slots := make(chan struct{}, self.Slots)
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		var lease bb.Lease
		err := a.whileFull(ctx, func() (err error) {
			lease, err = board.Lease(ctx, self)
			return err
		})
		switch {
		case err == nil:
			busy.Go(func() {
				for next := &lease; next != nil; {
					next = a.newJob(board, *next, servers).run(ctx, self)
				}
				<-slots
			})
			continue
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, bb.ErrInternal):
			a.log.Warn("cannot lease a task", zap.Error(err))
			_ = sleep(ctx, time.Second)
		case !errors.Is(err, bb.ErrUnavailable):
			return err
		}
		<-slots
	}
}

// announce keeps the agent on the coordinator's list, and logs when that
// starts and stops working.
func (a *Agent) announce(ctx context.Context, board *bb.Client, self bb.Agent) {
	tell := func(ctx context.Context, within time.Duration) bool {
		ctx, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		return board.Announce(ctx, self) == nil
	}
	for known, connected := false, false; ; known = true {
		now := tell(ctx, 2*announceEvery)
		switch {
		case ctx.Err() != nil, known && now == connected:
		case now:
			a.log.Info("connected", zap.String("agent", self.ID), zap.String("team", self.Team), zap.Strings("roles", self.Roles))
		default:
			a.log.Info("waiting for a coordinator; start one with: coordinator serve")
		}
		connected = now
		if sleep(ctx, announceEvery) != nil {
			self.Slots = 0
			tell(context.WithoutCancel(ctx), announceEvery/4)
			return
		}
	}
}

// sleep returns early, with the cause, if ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// outlive returns a context that ends the given time after ctx does.
func outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() { stop(); cancel() }
}
