package web

import (
	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/roles"
)

// An input is what a role's command would read on standard input.
type input struct {
	Task   string     `json:"task"`
	Entry  bb.Entry   `json:"entry"`
	Inputs []bb.Entry `json:"inputs"`
	View   string     `json:"view"`
}

func (r *request) input() (any, error) {
	var in held
	fence, err := r.fence(&in, &in)
	if err != nil {
		return nil, err
	}
	lease, err := r.leaseOf(fence)
	if err != nil {
		return nil, err
	}
	work := roles.WorkOf(r.board, lease)
	inputs, err := work.Inputs(r.ctx) // refuses a holder that was replaced
	if err != nil {
		return nil, err
	}
	view, err := work.View(r.ctx)
	return input{work.Task, work.Entry, append([]bb.Entry{}, inputs...), view}, blameBudget(err)
}

// leaseOf reads again what came with a lease, since the server keeps no state.
func (r *request) leaseOf(fence bb.Fence) (lease bb.Lease, err error) {
	lease.Fence = fence
	if lease.Task, err = r.board.Task(r.ctx, fence.Task); err != nil {
		return lease, err
	}
	if lease.Entry, err = r.board.Entry(r.ctx, lease.Task.Entry); err != nil {
		return lease, err
	}
	run, err := r.board.Run(r.ctx, lease.Task.Run)
	if err != nil {
		return lease, err
	}
	rules, err := r.board.Rules(r.ctx, run.Rules)
	lease.Contract = rules.Role(lease.Task.Role).External
	return lease, err
}
