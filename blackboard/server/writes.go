package server

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/wire"
)

// What a write stores under its request id is only an id or a count. The record
// that the client gets is read afterwards.

func (r request) post(w bb.Write) (bb.Entry, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) { return s.Post(w) })
	if err != nil {
		return bb.Entry{}, err
	}
	return r.entry(id)
}

func (r request) importBatch(batch bb.Import) (bb.Imported, error) {
	return write(r, func(s schedule.Step) (bb.Imported, error) { return s.Import(batch) })
}

func (r request) startRun(in wire.Pair[bb.Rules, bb.Entry]) (bb.Run, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) { return s.Start(in.For, in.With) })
	if err != nil {
		return bb.Run{}, err
	}
	return r.run(id)
}

func (r request) attach(in wire.Pair[string, bb.Rules]) (bb.Board, error) {
	if _, err := change(r, func(s schedule.Step) error { return s.Attach(in.For, in.With) }); err != nil {
		return bb.Board{}, err
	}
	return read(r, func(tx *store.Tx) (bb.Board, error) { return findBoard(tx, in.For) })
}

func (r request) retract(id bb.EntryID) (bb.Entry, error) {
	if _, err := change(r, func(s schedule.Step) error { return s.Retract(id) }); err != nil {
		return bb.Entry{}, err
	}
	return r.entry(id)
}

func (r request) cancel(id bb.EntryID) (bb.Run, error) {
	if _, err := change(r, func(s schedule.Step) error { return s.Cancel(id) }); err != nil {
		return bb.Run{}, err
	}
	return r.run(id)
}

// lease answers nil when no task is ready.
func (r request) lease(agent bb.Agent) (*bb.Lease, error) {
	queue, err := queueOf(agent)
	if err != nil {
		return nil, err
	}
	fence, err := write(r, func(s schedule.Step) (bb.Fence, error) {
		t, found := s.Lease(agent, r.served[queue])
		if found && agent.Run == 0 {
			r.served[queue] = t.Run
		}
		return bb.Fence{Task: t.ID, Token: t.Token}, nil
	})
	if err != nil || fence.Task == 0 {
		return nil, err
	}
	return read(r, func(tx *store.Tx) (*bb.Lease, error) {
		lease := &bb.Lease{Fence: fence, Term: r.term}
		lease.Task, _ = tx.Task(fence.Task)
		lease.Entry, _ = tx.Entry(lease.Task.Entry)
		run, _ := tx.Run(lease.Task.Run)
		rules := tx.Rules(run.Rules)
		lease.File, lease.RunStarted, lease.Contract = rules.File, run.Started, rules.Role(lease.Task.Role).External
		return lease, nil
	})
}

// queueOf names the tasks that an agent draws from. Runs take turns within each
// queue, or one queue's leases would keep sending another back to the same run.
func queueOf(agent bb.Agent) (string, error) {
	if len(agent.Roles) == 0 {
		return "", bb.ErrInvalid.With("an agent needs at least one role")
	}
	for _, role := range agent.Roles {
		if err := bb.CheckName("role", role); err != nil {
			return "", err
		}
	}
	return agent.Team + " " + strings.Join(slices.Sorted(slices.Values(agent.Roles)), " "), bb.CheckName("team", agent.Team)
}

// renew is harmless to repeat, so its request id is not kept.
func (r request) renew(f bb.Fence) (none, error) {
	return none{}, r.step(func(s schedule.Step) error { return s.Renew(f) })
}

func (r request) reserve(in wire.Pair[bb.Fence, bb.Receipt]) (bb.CallID, error) {
	return write(r, func(s schedule.Step) (bb.CallID, error) { return s.Reserve(in.For, in.With) })
}

func (r request) settle(report bb.Settlement) (none, error) {
	return change(r, func(s schedule.Step) error { return s.Settle(report) })
}

func (r request) finish(in wire.Pair[bb.Fence, bb.Outcome]) (none, error) {
	return change(r, func(s schedule.Step) error { return s.Finish(in.For, in.With) })
}

func (r request) note(in wire.Pair[bb.Fence, bb.Entry]) (bb.Entry, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) { return s.Note(in.For, in.With) })
	if err != nil {
		return bb.Entry{}, err
	}
	return r.entry(id)
}

func (r request) embedEntries(in wire.Pair[string, []bb.Embedding]) (none, error) {
	return change(r, func(s schedule.Step) error { return s.Embed(in.For, in.With) })
}
