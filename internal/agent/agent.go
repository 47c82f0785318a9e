// Package agent works a team's tasks. It leases one, has the role's model, command or
// function answer it, and commits the result. All that it does is kept on the board.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// Options configure an agent. Package roles documents them, as AgentOptions.
type Options struct {
	Roles   []string
	Funcs   map[string]Func
	Tools   map[string]ToolFunc
	Slots   int
	Drain   time.Duration
	Metrics prometheus.Registerer
	Logger  *zap.Logger
	StandIn *StandIn // for a team's tests and the dry run of a rerun
}

// An Agent works a team's tasks, several at once.
type Agent struct {
	team      *team.Team
	self      bb.Agent
	funcs     map[string]Func
	tools     map[string]ToolFunc
	standIn   *StandIn // nil in a real run
	drain     time.Duration
	log       *zap.Logger
	endpoints gate.Endpoints
	embedder  *view.Embedder // nil if the team has no embeddings
	metrics   metrics
	warned    sync.Map       // digests of team files that differ from ours
	diskFull  rate.Sometimes // warns once a minute
}

// New checks that the roles can be worked here. It makes no request.
func New(t *team.Team, o Options) (*Agent, error) {
	if o.Slots < 0 {
		return nil, bb.ErrInvalid.With("an agent cannot have %d slots", o.Slots)
	}
	var err error
	if o.Roles, err = chooseRoles(t, o); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	id := withSuffix(fmt.Sprintf("%s-%d", cmp.Or(host, "agent"), os.Getpid()))
	a := &Agent{
		diskFull: rate.Sometimes{Interval: time.Minute},
		team:     t, drain: o.Drain, log: cmp.Or(o.Logger, zap.NewNop()),
		funcs: maps.Clone(o.Funcs), tools: maps.Clone(o.Tools), standIn: o.StandIn,
		self: bb.Agent{ID: id, Team: t.Declared.Team, Roles: o.Roles, Slots: cmp.Or(o.Slots, 8), File: t.Declared.File},
	}
	for _, name := range o.Roles {
		for _, m := range t.Roles[name].Models() {
			if err = a.endpoints.Open(m); err == nil && o.StandIn == nil {
				err = m.CheckKey()
			}
			if err != nil {
				return nil, bb.ErrInvalid.With("role %s: %v", name, err)
			}
		}
	}
	if a.metrics, err = newMetrics(a.self, o.Metrics); err != nil {
		return nil, err
	}
	a.embedder, err = view.NewEmbedder(t)
	return a, err
}

// Team returns the team whose tasks the agent works.
func (a *Agent) Team() *team.Team { return a.team }

// Work leases and works tasks until ctx ends, and then returns nil: those of one run, or
// of all if run is zero. It waits for a coordinator, and outlives its restarts.
func (a *Agent) Work(ctx context.Context, client *bb.Client, run bb.EntryID) error {
	board, self := retryingBoard{protocol.Of(client), a}, a.selfFor(run)
	servers := newServers(a.team)
	defer servers.close()
	var busy sync.WaitGroup
	defer busy.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	busy.Go(func() { a.announce(ctx, board.Client, self) })

	slots := make(chan struct{}, self.Slots)
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		lease, err := retryWhileBusy(ctx, a, func() (protocol.Lease, error) { return board.Lease(ctx, self) })
		switch {
		case err == nil:
			busy.Go(func() {
				for next := &lease; next != nil; {
					next = a.attempt(ctx, board, *next, self, servers)
				}
				<-slots
			})
			continue
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, bb.ErrInternal):
			a.log.Warn("cannot lease a task", zap.Error(err))
			_ = timing.Sleep(ctx, time.Second)
		case !errors.Is(err, bb.ErrUnavailable):
			return err
		}
		<-slots
	}
}

// chooseRoles returns the roles that an agent with these options works: those that it
// names, or else all that it can work.
func chooseRoles(t *team.Team, o Options) ([]string, error) {
	if err := checkFuncs(t, o); err != nil {
		return nil, err
	}
	for _, name := range o.Roles {
		if err := checkWorkable(t, name, o); err != nil {
			return nil, err
		}
	}
	if len(o.Roles) > 0 {
		return o.Roles, nil
	}
	var (
		workable []string
		first    error
	)
	for _, role := range t.Declared.Roles {
		err := checkWorkable(t, role.Name, o)
		if first = cmp.Or(first, err); err == nil {
			workable = append(workable, role.Name)
		}
	}
	if workable == nil {
		return nil, bb.ErrInvalid.With("team %s has no role for this agent: %v", t.Declared.Team, first)
	}
	return workable, nil
}

// checkWorkable says why an agent with these options cannot work a role, if it cannot.
func checkWorkable(t *team.Team, name string, o Options) error {
	r := t.Roles[name]
	switch {
	case r == nil:
		return bb.ErrInvalid.With("team %s has no role %q; it has %s", t.Declared.Team, name, strings.Join(t.RoleNames(), ", "))
	case r.Engine == team.EnginePerson:
		return bb.ErrInvalid.With("a person works role %s, so no agent can; see: coordinator inbox", name)
	case o.StandIn != nil:
		return nil
	case r.Engine == team.EngineExternal && o.Funcs[name] == nil:
		return bb.ErrInvalid.With("role %s is external, so a Go or Python function or an MCP client works it", name)
	}
	for _, tool := range r.Tools {
		if t.Tools[tool].IsExternal() && o.Tools[tool] == nil {
			return bb.ErrInvalid.With("role %s calls the external tool %s, so only a Go program that has it can work the role", name, tool)
		}
	}
	return nil
}

// checkFuncs refuses a function that would never be called.
func checkFuncs(t *team.Team, o Options) error {
	for _, name := range slices.Sorted(maps.Keys(o.Funcs)) {
		if r := t.Roles[name]; r == nil || r.Engine != team.EngineExternal {
			return bb.ErrInvalid.With("team %s has no role %q with engine: external", t.Declared.Team, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Tools)) {
		if !t.Tools[name].IsExternal() {
			return bb.ErrInvalid.With("team %s has no tool %q with engine: external", t.Declared.Team, name)
		}
	}
	return nil
}
