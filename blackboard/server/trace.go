package server

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// traceRun gives a run that has ended its root span. Agents have hung theirs
// beneath it all along.
func (s *Server) traceRun(id bb.EntryID) {
	var run bb.Run
	if s.store.Read(func(tx *store.Tx) error { run, _ = tx.Run(id); return nil }) != nil || !run.Ended() {
		return
	}
	ctx := wire.WantSpan(context.Background(), wire.RunSpan(run.ID, run.Started))
	_, span := wire.Tracer().Start(ctx, "invoke_workflow "+run.Team, trace.WithTimestamp(run.Started), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_workflow"),
		attribute.String("gen_ai.workflow.name", run.Team),
		attribute.String("gen_ai.conversation.id", run.Board),
		attribute.Stringer("chilpan.run", run.ID),
		attribute.String("chilpan.state", string(run.State)),
	))
	if run.State != bb.RunDone {
		span.SetAttributes(attribute.String("error.type", string(run.State)))
		span.SetStatus(codes.Error, "")
	}
	span.End(trace.WithTimestamp(run.Updated))
}
