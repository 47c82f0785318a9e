package server

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// writeAndGet writes, and then reads the record to return. A write's result is stored
// under its request id to answer a resend, so it is only ever an id or a count.
func writeAndGet[ID, T any](r request, get func(ID) (T, error), fn func(schedule.Step) (ID, error)) (T, error) {
	id, err := write(r, fn)
	if err != nil {
		return *new(T), err
	}
	return get(id)
}

func (r request) post(w bb.Write) (bb.Entry, error) {
	unlimited := request{Server: r.Server} // a caller may see its write, even if already replaced
	return writeAndGet(r, unlimited.entry, func(s schedule.Step) (bb.EntryID, error) {
		if err := r.viewer(s.Tx).admit(&w.Entry); err != nil {
			return 0, err
		}
		if err := checkPost(s.Tx, w.Entry); err != nil {
			return 0, err
		}
		return s.Post(w)
	})
}

// checkPost checks an entry that would start a run of its board's team as any other first entry.
func checkPost(tx *store.Tx, e bb.Entry) error {
	board, _ := tx.Board(e.Board)
	if e.Parent == 0 && board.Rules != "" {
		if rules := tx.Rules(board.Rules); contract.WokenBy(rules, e.Kind) {
			return contract.CheckStart(rules, e)
		}
	}
	return contract.CheckPost(e)
}

func (r request) importBatch(batch bb.Import) (bb.Imported, error) {
	return write(r, func(s schedule.Step) (bb.Imported, error) {
		if err := r.viewer(s.Tx).admitImport(&batch); err != nil {
			return bb.Imported{}, err
		}
		return s.Import(batch)
	})
}

func (r request) startRun(in wire.Pair[bb.Rules, bb.Entry]) (bb.Run, error) {
	first := in.With
	return writeAndGet(r, r.run, func(s schedule.Step) (bb.EntryID, error) {
		if err := r.viewer(s.Tx).admit(&first); err != nil {
			return 0, err
		}
		rules, err := r.caller.rulesToStart(s.Tx, in.For, first.Board)
		if err != nil {
			return 0, err
		}
		if err := contract.CheckStart(rules, first); err != nil {
			return 0, err
		}
		return s.Start(rules, first)
	})
}

func (r request) attach(in wire.Pair[string, bb.Rules]) (bb.Board, error) {
	if err := cmp.Or(r.caller.checkWholeBoard(in.For), r.caller.checkRules(in.With)); err != nil {
		return bb.Board{}, err
	}
	if _, err := exec(r, func(s schedule.Step) error { return s.Attach(in.For, in.With) }); err != nil {
		return bb.Board{}, err
	}
	return reading(findBoard)(r, in.For)
}

func (r request) requireScope(in wire.Pair[string, bool]) (none, error) {
	if err := r.caller.checkWholeBoard(in.For); err != nil {
		return none{}, err
	}
	return exec(r, func(s schedule.Step) error { return s.RequireScope(in.For, in.With) })
}

func (r request) retract(id bb.EntryID) (bb.Entry, error) {
	if _, err := exec(r, func(s schedule.Step) error {
		if err := r.viewer(s.Tx).checkOwn(id); err != nil {
			return err
		}
		return s.Retract(id)
	}); err != nil {
		return bb.Entry{}, err
	}
	return r.entry(id)
}

func (r request) cancel(id bb.EntryID) (bb.Run, error) {
	if _, err := exec(r, func(s schedule.Step) error {
		if err := r.viewer(s.Tx).checkRun(id); err != nil {
			return err
		}
		return s.Cancel(id)
	}); err != nil {
		return bb.Run{}, err
	}
	return r.run(id)
}

func (r request) reserve(in wire.Pair[protocol.Fence, bb.Receipt]) (bb.CallID, error) {
	receipt, err := reading(packReceipt)(r, in.With)
	if err != nil {
		return 0, err
	}
	return write(r, func(s schedule.Step) (bb.CallID, error) { return s.Reserve(in.For, receipt) })
}

func (r request) settle(report protocol.Settlement) (none, error) {
	reply := store.PackReply(report.Response)
	return exec(r, func(s schedule.Step) error { return s.Settle(report, reply) })
}

// packReceipt is called before a write, so that the writer has no compressing to do.
func packReceipt(tx *store.Tx, r bb.Receipt) (store.PackedReceipt, error) {
	return tx.PackReceipt(r), nil
}

func (r request) note(in wire.Pair[protocol.Fence, bb.Entry]) (bb.Entry, error) {
	return writeAndGet(r, r.entry, func(s schedule.Step) (bb.EntryID, error) { return s.Note(in.For, in.With) })
}

func (r request) embedEntries(in wire.Pair[string, []protocol.Embedding]) (none, error) {
	return exec(r, func(s schedule.Step) error { return s.Embed(in.For, in.With) })
}

func (r request) reply(reply bb.Reply) (bb.Task, error) {
	reply.Author = cmp.Or(r.token.Name, reply.Author)
	if _, err := exec(r, func(s schedule.Step) error {
		v := r.viewer(s.Tx)
		if err := cmp.Or(v.checkTask(reply.Task), v.checkSaid(reply.Task, bb.Entry{Text: reply.Text, Data: reply.Data})); err != nil {
			return err
		}
		return s.Reply(reply)
	}); err != nil {
		return bb.Task{}, err
	}
	return r.task(reply.Task)
}

func (r request) retry(retry bb.Retry) (bb.Run, error) {
	return writeAndGet(r, r.run, func(s schedule.Step) (bb.EntryID, error) {
		v := r.viewer(s.Tx)
		err := v.checkTask(retry.Task)
		if retry.Task == 0 {
			err = v.checkRun(retry.Run)
		}
		if err != nil {
			return 0, err
		}
		return s.Retry(retry)
	})
}

// rerunAsCaller is rerun for any caller.
func (r request) rerunAsCaller(q protocol.Rerun) (bb.Run, error) {
	if err := r.store.Read(func(tx *store.Tx) error { return cmp.Or(r.viewer(tx).checkRun(q.Run), r.caller.checkRules(q.Rules)) }); err != nil {
		return bb.Run{}, err
	}
	return r.rerun(q)
}

func (r request) correct(c bb.Correction) (bb.Entry, error) {
	c.Author = cmp.Or(r.token.Name, c.Author)
	return writeAndGet(r, r.entry, func(s schedule.Step) (bb.EntryID, error) {
		v := r.viewer(s.Tx)
		old, _ := s.Tx.Entry(c.Entry)
		if err := cmp.Or(v.checkOwn(c.Entry), v.checkSaid(old.Task, bb.Entry{Text: c.Text, Data: c.Data})); err != nil {
			return 0, err
		}
		return s.Correct(c)
	})
}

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
			_ = s.conn.Publish(wire.RunSubject(s.address.Space, c.Run), nil)
		}
		body, _ := plainjson.Marshal(c) // plain fields always marshal
		_ = s.conn.Publish(wire.ChangeSubject(s.address.Space, c.Board, kind), body)
	}
}

// traceRun emits the root span of a run that has ended. Agents have already used its id as the
// parent of their spans.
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
