package web

import (
	"cmp"

	bb "github.com/chilpan/chilpan/blackboard"
)

func (r *request) inbox() (any, error) {
	f := r.filter()
	if r.err != nil {
		return nil, r.err
	}
	return whole(r.board.Inbox(r.ctx, f))
}

func (r *request) reply() (any, error) {
	task := readID[bb.TaskID](r, r.http.PathValue("id"))
	var reply bb.Reply
	if err := r.decode(&reply); err != nil {
		return nil, err
	}
	if reply.Task = cmp.Or(reply.Task, task); reply.Task != task {
		return nil, bb.ErrInvalid.With("the path names task %s, and the body %s", task, reply.Task)
	}
	return r.board.Reply(r.once(), reply)
}

func (r *request) retryRun() (any, error) {
	return r.retry(bb.Retry{Run: readID[bb.EntryID](r, r.http.PathValue("id"))})
}

func (r *request) retryTask() (any, error) {
	return r.retry(bb.Retry{Task: readID[bb.TaskID](r, r.http.PathValue("id"))})
}

func (r *request) retry(what bb.Retry) (any, error) {
	var in struct{ Limits bb.Limits }
	if len(r.body) > 0 {
		r.err = r.decode(&in)
	}
	if r.err != nil {
		return nil, r.err
	}
	what.Limits = in.Limits
	return r.board.Retry(r.once(), what)
}
