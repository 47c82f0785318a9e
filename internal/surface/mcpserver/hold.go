package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
)

// lastWords is how long a server that is stopping tries to hand a task back.
const lastWords = 3 * time.Second

// A hold is a lease that is renewed on behalf of an assistant, which only acts
// when it is spoken to.
type hold struct {
	bb.Lease
	name     string      // has the fence, so that a late assistant cannot end its successor's lease
	deadline *time.Timer // calls drop
	drop     func()      // hands the task back, if it has not ended

	// These are guarded by the server's lock.
	inputs []bb.Entry
	many   bool // the role may write several entries, or decline
}

// sees reports whether the task may see an entry. A gather's inputs come from other scopes.
func (h *hold) sees(e bb.Entry) bool {
	return bb.Reader{Scope: h.Entry.Scope, Role: h.Task.Role}.Sees(e) ||
		slices.ContainsFunc(h.inputs, func(input bb.Entry) bool { return input.ID == e.ID })
}

// hold keeps a lease until its time is up, its session ends or the server stops.
func (c *call) hold(agent bb.Agent, lease bb.Lease) *hold {
	ctx, drop := context.WithCancel(c.life)
	h := &hold{
		Lease: lease, name: fmt.Sprintf("%s.%d", lease.Fence.Task, lease.Fence.Token),
		deadline: time.AfterFunc(c.options.Hold, drop), drop: drop,
	}
	c.mu.Lock()
	c.holds[h.name] = h
	c.mu.Unlock()
	if session := c.request.Session; session.ID() != "" { // others end with the process, or with this request
		go func() {
			_ = session.Wait() // however it ends
			drop()
		}()
	}
	c.busy.Go(func() {
		defer h.deadline.Stop()
		defer drop()
		c.renew(ctx, agent, lease)
		c.mu.Lock()
		delete(c.holds, h.name)
		c.mu.Unlock()
		c.release(lease.Fence)
	})
	return h
}

func (s *Server) renew(ctx context.Context, agent bb.Agent, lease bb.Lease) {
	for {
		_ = s.board.Announce(ctx, agent) // the list only informs people
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(lease.Term/3, 2*time.Second)):
		}
		if errors.Is(s.board.Renew(ctx, lease.Fence), bb.ErrLeaseLost) {
			return
		}
	}
}

// release costs the task no attempt.
func (s *Server) release(fence bb.Fence) {
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	if err := s.board.Finish(ctx, fence, bb.Outcome{Release: true}); err != nil && !errors.Is(err, bb.ErrLeaseLost) {
		s.options.Logger.Warn("cannot hand the task back; its lease will run out", zap.Stringer("task", fence.Task), zap.Error(err))
	}
}

func (s *Server) held(name string) (*hold, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.holds[name]; h != nil {
		return h, nil
	}
	return nil, bb.ErrLeaseLost.With("you hold no lease %.40q: it was completed, its time ran out, its run stopped, or this server restarted. "+
		"Call lease with its run to take the task again, or post what you found so that it is not lost", name)
}
