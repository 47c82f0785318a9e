package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
)

func (r *request) retract() (any, error) { return withID(r.idempotentCtx(), r, r.board.Retract) }
func (r *request) cancel() (any, error)  { return withID(r.idempotentCtx(), r, r.board.Cancel) }

func (r *request) post() (any, error) {
	var w bb.Write
	if err := r.decodeWrite(&w); err != nil {
		return nil, err
	}
	w.Author = cmp.Or(w.Author, r.bearer.Name, protocol.DefaultAuthor)
	return r.board.Post(r.idempotentCtx(), w)
}

// erase changes nothing without "yes". It needs no Idempotency-Key, since it is safe to repeat.
func (r *request) erase() (any, error) {
	var in struct {
		Board, Scope string
		Entries      []bb.EntryID
		Yes          bool
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	return r.board.Erase(r.ctx, bb.Erasure{Board: in.Board, Scope: in.Scope, Entries: in.Entries, DryRun: !in.Yes})
}

func (r *request) importBatch() (any, error) {
	var in struct {
		Board, Scope string
		Entries      []bb.Entry
		Wake         bool
	}
	if err := r.decodeWrite(&in); err != nil {
		return nil, err
	}
	for i := range in.Entries {
		e := &in.Entries[i]
		e.Kind = cmp.Or(e.Kind, bb.KindPassage)
		if err := cmp.Or(e.Validate(), contract.CheckPost(*e)); err != nil {
			return nil, bb.ErrInvalid.With("entries[%d]: %v", i, err)
		}
	}
	return r.board.Import(r.idempotentCtx(), bb.Import{Board: in.Board, Scope: in.Scope, Entries: in.Entries, Wake: in.Wake})
}

func (r *request) start() (any, error) {
	var in struct {
		teamChoice
		Entry bb.Entry
	}
	if err := r.decodeWrite(&in); err != nil {
		return nil, err
	}
	var rules bb.Rules // of the attached team
	if in.Team != "" || in.Rules != nil || in.Reads != nil {
		var err error
		if rules, err = in.resolve(); err != nil {
			return nil, err
		}
	}
	in.Entry.Author = cmp.Or(in.Entry.Author, r.bearer.Name)
	return runs.Start(r.idempotentCtx(), r.board.Client, rules, in.Entry)
}

// rerun starts a rerun on what the board holds. With no team named, it has the rules of the run.
func (r *request) rerun() (any, error) {
	id := readID[bb.EntryID](r, r.http.PathValue("id"))
	var in struct {
		teamChoice
		Fresh bool
	}
	if err := r.decodeIfAny(&in); err != nil {
		return nil, err
	}
	o := runs.RerunOptions{Reads: in.Reads, Fresh: in.Fresh}
	if in.Reads = nil; in.Team != "" || in.Rules != nil {
		rules, err := in.resolve()
		if err != nil {
			return nil, err
		}
		o.Rules = &rules
	}
	run, err := runs.Rerun(r.idempotentCtx(), r.board.Client, id, o)
	if err != nil {
		return nil, err
	}
	// A client that hangs up must not leave the run waiting for its items, nor copy them twice by asking again.
	_, err, _ = r.server.copying.Do(run.ID.String(), func() (any, error) {
		return nil, runs.CopyPosted(context.WithoutCancel(r.ctx), r.board.Client, run, true)
	})
	if err != nil {
		return nil, err
	}
	return r.board.Run(r.ctx, run.ID)
}

func (r *request) correct() (any, error) {
	entry := readID[bb.EntryID](r, r.http.PathValue("id"))
	var in struct {
		Text, Author string
		Data         json.RawMessage
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	return r.board.Correct(r.idempotentCtx(), bb.Correction{Entry: entry, Text: in.Text, Data: in.Data, Author: in.Author})
}

// decodeIfAny is decode for a body that may be left out.
func (r *request) decodeIfAny(into any) error {
	if len(r.body) == 0 {
		return r.err
	}
	return r.decode(into)
}

func (r *request) attach() (any, error) {
	var in struct {
		teamChoice
		RequireScope *bool `json:"require_scope"`
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	rules, err := in.resolve()
	if err != nil {
		return nil, err
	}
	return runs.Attach(r.idempotentCtx(), r.board.Client, r.http.PathValue("board"), rules, in.RequireScope)
}

// A teamChoice is a built-in team or a team's rules. It is never a path or a team
// file, which would let a client read this machine's files and environment.
type teamChoice struct {
	Team  string
	Rules *bb.Rules
	Reads []string
}

func (c teamChoice) resolve() (bb.Rules, error) {
	if (c.Team == "") == (c.Rules == nil) {
		return bb.Rules{}, bb.ErrInvalid.With(`give either "team", the name of a built-in team, or "rules"`)
	}
	if c.Rules == nil {
		t, err := team.BuiltIn(c.Team)
		if err != nil {
			return bb.Rules{}, fmt.Errorf(`%w; for another team, give its "rules"`, err)
		}
		c.Rules = new(t.Rules())
	}
	return runs.WithReads(*c.Rules, c.Reads...), nil
}

func (r *request) inbox() (any, error) {
	f := r.filter()
	if r.err != nil {
		return nil, r.err
	}
	return singlePage(r.board.Inbox(r.ctx, f))
}

func (r *request) askStatus() (any, error) {
	token := r.intParam("token", 0, 0, math.MaxInt)
	return withID(r.ctx, r, func(ctx context.Context, task bb.TaskID) (protocol.AskStatus, error) {
		return r.board.AskStatus(ctx, task, uint64(token))
	})
}

func (r *request) askInputs() (any, error) {
	task := readID[bb.TaskID](r, r.http.PathValue("id"))
	return r.excerpts(func(ctx context.Context, f bb.Filter) iter.Seq2[bb.Entry, error] {
		return r.board.AskInputs(ctx, task, f)
	})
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
	return r.board.Reply(r.idempotentCtx(), reply)
}

func (r *request) retryRun() (any, error) {
	return r.retry(bb.Retry{Run: readID[bb.EntryID](r, r.http.PathValue("id"))})
}

func (r *request) retryTask() (any, error) {
	return r.retry(bb.Retry{Task: readID[bb.TaskID](r, r.http.PathValue("id"))})
}

func (r *request) retry(what bb.Retry) (any, error) {
	var in struct{ Limits bb.Limits }
	if err := r.decodeIfAny(&in); err != nil {
		return nil, err
	}
	what.Limits = in.Limits
	return r.board.Retry(r.idempotentCtx(), what)
}
