package server

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// notify announces committed changes. They are only hints, so a failure costs
// listeners nothing but latency.
func (s *Server) notify(changes []bb.Change) {
	last := map[bb.TaskID]uint64{} // a task that was leased at once is no reason to wake idle agents
	for _, c := range changes {
		last[c.Task] = c.Seq
	}
	for _, c := range changes {
		kind := wire.KindRun
		switch {
		case c.Entry != 0:
			kind = c.Kind
		case c.Call != 0:
			kind = wire.KindCall
		case c.Task != 0 && c.State == string(bb.TaskReady) && last[c.Task] == c.Seq:
			kind = wire.KindReady
		case c.Task != 0:
			kind = wire.KindTask
		default:
			s.log.Info("run "+c.State, zap.Stringer("run", c.Run), zap.String("board", c.Board))
			s.traceRun(c.Run)
		}
		body, _ := plainjson.Marshal(c) // plain fields
		_ = s.conn.Publish(wire.ChangeSubject(s.address.Space, c.Board, kind), body)
	}
}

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
