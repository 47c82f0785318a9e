package web

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/explain"
)

func (r *request) trace() (any, error) { return explain.Trace(r.ctx, r.board, r.http.PathValue("id")) }

func (r *request) why() (any, error) {
	role := r.query.Get("role")
	if role == "" {
		r.invalid("name the role with the parameter role")
	}
	return withID(r.ctx, r, func(ctx context.Context, entry bb.EntryID) (explain.Waking, error) {
		return explain.Why(ctx, r.board, role, entry)
	})
}

func (r *request) whyNotSeen() (any, error) {
	entry := readID[bb.EntryID](r, r.http.PathValue("entry"))
	return withID(r.ctx, r, func(ctx context.Context, call bb.CallID) (explain.Sighting, error) {
		return explain.WhyNotSeen(ctx, r.board, call, entry)
	})
}
