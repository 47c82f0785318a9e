package server

import (
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// This file holds a worker that has a token to its own leases. A fence is easy to guess, so
// the ids of such a worker's agents start with its token's name, and a task records its agent.

func (c *caller) agentPrefix() string {
	if c == nil || c.Name == "" {
		return ""
	}
	return c.Name + "/"
}

// own returns the agent as the caller's. It has no version, or tasks beyond the caller's reach would be kept for it.
func (c *caller) own(agent bb.Agent) bb.Agent {
	if prefix := c.agentPrefix(); prefix != "" {
		agent.ID, agent.File = prefix+agent.ID, ""
	}
	return agent
}

// checkHolder refuses a fence on a task that the caller was not the last to lease.
func (c *caller) checkHolder(tx *store.Tx, f protocol.Fence) error {
	if c.agentPrefix() == "" {
		return nil
	}
	t, _ := tx.Task(f.Task)
	if run, _ := tx.Run(t.Run); !strings.HasPrefix(t.Agent, c.agentPrefix()) || !c.reaches(run.Board, run.Scope) {
		return bb.ErrLeaseLost.With("lease lost: token %s holds no lease on task %s", c.Name, f.Task)
	}
	return nil
}

// leased is leasedContext for the caller's own leases.
func (c *caller) leased(tx *store.Tx, f protocol.Fence) (taskContext, error) {
	if err := c.checkHolder(tx, f); err != nil {
		return taskContext{}, err
	}
	return leasedContext(tx, f)
}

// holding makes a handler refuse a limited caller another's lease, and see what its task may.
func holding[In, Out any](fenceOf func(In) protocol.Fence, fn func(request, In) (Out, error)) func(request, In) (Out, error) {
	return func(r request, in In) (out Out, err error) {
		if c, fence := r.caller, fenceOf(in); c != nil {
			if err := r.store.Read(func(tx *store.Tx) error { return c.checkHolder(tx, fence) }); err != nil {
				return out, err
			}
			if !c.assistant {
				c.leases = []protocol.Fence{fence}
			}
		}
		return fn(r, in)
	}
}

func itself(f protocol.Fence) protocol.Fence                                         { return f }
func materialFence(in wire.Pair[protocol.Fence, protocol.TableQuery]) protocol.Fence { return in.For }
func finishFence(in protocol.FinishRequest) protocol.Fence                           { return in.For }
