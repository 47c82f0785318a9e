// Package roles reads team files and runs agents.
//
// [Load] or [Parse] turns a team file into a [Team], whose Rules go to the
// coordinator. An [Agent] leases that team's tasks. For each it derives a view,
// has a model or a program answer, validates the answer, and commits it.
// [Agent.Run] sees one goal through, and [Agent.Work] serves until it is stopped.
//
// Your own code joins a team through "engine: external" in the team file. Give
// the agent a [Func] for each such role, and a [ToolFunc] for each such tool.
package roles

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// A Team is a team file that has been read and checked.
type Team struct{ team *team.Team }

// Load reads a team from a file or, when there is no such file, the built-in
// team of that name. Its errors match [bb.ErrInvalid].
func Load(nameOrPath string) (*Team, error) { return newTeam(team.Load(nameOrPath)) }

// Parse reads a team from the text of a team file. The name is the file's path:
// messages show it, and relative paths start beside it. Model settings are
// looked up in the environment now, once.
//
// An error gives the line and column of one mistake, and matches [bb.ErrInvalid].
func Parse(name string, source []byte) (*Team, error) { return newTeam(team.Parse(name, source)) }

func newTeam(t *team.Team, err error) (*Team, error) {
	if err != nil {
		return nil, err
	}
	return &Team{t}, nil
}

// Rules returns the part of the team that a coordinator needs, for [bb.Client.Start] or [bb.Client.Attach].
func (t *Team) Rules() bb.Rules { return t.team.Rules() }

// A Break is one reason why an edited team file cannot finish an open run.
type Break struct {
	Run     bb.EntryID
	Task    bb.TaskID // has the call, or else is the role's or may wake it
	Role    string
	Tool    string // empty if it is the role that has changed
	Message string
}

// Breaks returns all that would keep the team from finishing the open runs that started with
// another version of its file, as "coordinator check" does. Ask before you replace the agents.
func (t *Team) Breaks(ctx context.Context, board *bb.Client) (breaks []Break, _ error) {
	found, err := runs.Breaks(ctx, board, t.team)
	for _, b := range found {
		breaks = append(breaks, Break(b))
	}
	return breaks, err
}

// AgentOptions configure an agent. The zero value works every role.
type AgentOptions struct {
	// Roles are the ones to work. Default: all that it can.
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
	// Metrics, if set, is given the agent's metrics.
	Metrics prometheus.Registerer
	// Logger defaults to none.
	Logger *zap.Logger
}

// An Agent works a team's tasks. All that it does is kept on the board.
type Agent struct {
	agent *agent.Agent
	team  *Team
}

// NewAgent checks that the roles can be worked here. It makes no request.
func NewAgent(t *Team, o AgentOptions) (*Agent, error) {
	a, err := agent.New(t.team, agent.Options{
		Roles: o.Roles, Funcs: adapt(o.Funcs, Func.adapt), Tools: adapt(o.Tools, ToolFunc.adapt),
		Slots: o.Slots, Drain: o.Drain, Metrics: o.Metrics, Logger: o.Logger,
	})
	if err != nil {
		return nil, err
	}
	return &Agent{a, t}, nil
}

// Work leases and works tasks until ctx ends, and then returns nil. It waits for
// a coordinator, and outlives its restarts.
func (a *Agent) Work(ctx context.Context, board *bb.Client) error { return a.agent.Work(ctx, board, 0) }

// Run gives the agent's team a goal, and works that run until it ends or waits
// for a person. The goal needs only its Text: by default it is of kind goal, on a
// new board.
//
// A run that goes wrong is no error, so look at its State. If ctx ends first, the
// run is returned with the error, and any agent of the team can finish it.
func (a *Agent) Run(ctx context.Context, board *bb.Client, goal bb.Entry) (bb.Run, error) {
	return a.startAndWork(ctx, board, func() (bb.Run, error) { return runs.Start(ctx, board, a.team.Rules(), goal) })
}

// Rerun starts a new run of an earlier run's goal under the agent's team, and works it as [Agent.Run] does.
// A model call that the earlier run has made already is answered from the record, and no action is repeated unasked.
// It reads no files: its items are those of the earlier run, and its documents are as the boards have them now.
func (a *Agent) Rerun(ctx context.Context, board *bb.Client, earlier bb.EntryID) (bb.Run, error) {
	return a.startAndWork(ctx, board, func() (bb.Run, error) {
		run, err := runs.Rerun(ctx, board, earlier, runs.RerunOptions{Rules: new(a.team.Rules())})
		if err == nil {
			err = runs.CopyPosted(ctx, board, run, true)
		}
		return run, err
	})
}

func (a *Agent) startAndWork(ctx context.Context, board *bb.Client, start func() (bb.Run, error)) (bb.Run, error) {
	run, unlist, err := a.agent.Expect(ctx, board, start)
	if err != nil {
		return run, err
	}
	defer unlist()
	return runs.Work(ctx, board, a.agent, run, board.Wait)
}
