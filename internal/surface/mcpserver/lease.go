package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// oneLook is how long a task that was seen to be ready is asked for.
const oneLook = 200 * time.Millisecond

type leaseArgs struct {
	Team  teamName   `json:"team,omitempty" jsonschema:"only this team's tasks"`
	Role  string     `json:"role,omitempty" jsonschema:"only this role's"`
	Run   bb.EntryID `json:"run,omitempty" jsonschema:"only this run's"`
	Wait  count      `json:"wait,omitempty" jsonschema:"seconds to wait if none is ready, at most 50; default 0"`
	Lease string     `json:"lease,omitempty" jsonschema:"a lease that you hold, to renew it and take no other"`
}

func (c *call) lease(in leaseArgs) (string, error) {
	if in.Lease != "" {
		h, err := c.held(in.Lease)
		if err != nil {
			return "", err
		}
		h.deadline.Reset(c.options.Hold)
		return c.assignment(h)
	}
	var agents []bb.Agent
	for _, name := range c.teamNames() {
		held := slices.DeleteFunc(external(c.teams[name]), func(role string) bool { return role != cmp.Or(in.Role, role) })
		if len(held) > 0 && name == cmp.Or(string(in.Team), name) {
			id := fmt.Sprintf("%s-%d-%s", c.author(), os.Getpid(), name)
			agents = append(agents, bb.Agent{ID: id, Team: name, Roles: held, Run: in.Run, Slots: 1})
		}
	}
	if agents == nil {
		return "", bb.ErrInvalid.With("only roles with engine: external can be leased, and none matches; leave out team and role to take any")
	}
	h, err := c.take(agents, seconds(in.Wait))
	if h == nil {
		return "No task is ready.", err
	}
	text, err := c.assignment(h)
	if err = cmp.Or(err, c.ctx.Err()); err != nil { // the assistant will never hear of it
		h.drop()
	}
	return text, err
}

// take leases a task for one of the agents. It returns nil if none comes in time.
func (c *call) take(agents []bb.Agent, wait time.Duration) (*hold, error) {
	seq, err := c.board.Seq(c.ctx)
	if err != nil {
		return nil, err
	}
	waiting, stop := context.WithTimeout(c.ctx, wait)
	defer stop()
	if h, err := c.look(agents); h != nil || err != nil {
		return h, err
	}
	for change, err := range c.board.Watch(waiting, bb.Filter{}, seq) {
		var h *hold
		if waiting.Err() != nil {
			break
		} else if err == nil && change.State == string(bb.TaskReady) {
			h, err = c.look(agents)
		}
		if h != nil || err != nil {
			return h, err
		}
	}
	return nil, c.ctx.Err()
}

// look leases a task that is ready now, if there is one.
func (c *call) look(agents []bb.Agent) (*hold, error) {
	queues, err := c.board.Queues(c.ctx)
	if err != nil {
		return nil, err
	}
	agents = slices.DeleteFunc(slices.Clone(agents), func(a bb.Agent) bool {
		return !slices.ContainsFunc(queues, func(q bb.Queue) bool {
			return q.Ready > 0 && q.Team == a.Team && slices.Contains(a.Roles, q.Role)
		})
	})
	if agents, err = c.confine(agents); err != nil {
		return nil, err
	}
	for _, agent := range agents {
		asking, stop := context.WithTimeout(c.ctx, oneLook)
		lease, err := c.board.Lease(asking, agent)
		stop()
		if errors.Is(err, context.DeadlineExceeded) { // another was quicker
			continue
		} else if err != nil {
			return nil, err
		}
		run, err := c.board.Run(c.ctx, lease.Task.Run)
		if err == nil && run.Scope == c.options.Scope { // one of another may have started since confine
			return c.hold(agent, lease), nil
		}
		if c.release(lease.Fence); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// confine ties agents to the runs of the server's scope, since a task shows what
// its scope holds. While no other scope has work they stay free, so that runs take turns.
func (c *call) confine(agents []bb.Agent) (confined []bb.Agent, _ error) {
	if len(agents) == 0 {
		return nil, nil
	}
	shared := false
	for run, err := range c.board.Runs(c.ctx, bb.Filter{}) {
		if err != nil {
			return nil, err
		}
		for _, a := range agents {
			switch {
			case run.Team != a.Team || run.ID != cmp.Or(a.Run, run.ID) || run.Ended():
			case run.Scope != c.options.Scope:
				shared = true
			case run.Open > run.Leased+run.Gathering+run.Waiting:
				a.Run = run.ID
				confined = append(confined, a)
			}
		}
	}
	if !shared {
		return agents, nil
	}
	return confined, nil
}
