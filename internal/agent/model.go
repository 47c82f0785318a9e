package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// An answer is a valid reply, and what the model saw when it gave it.
type answer struct {
	protocol.Outcome
	reply      string
	candidates *view.Candidates
	shown      []bb.Entry
}

// askModel works the task with the role's model.
func (j *job) askModel(ctx context.Context) (protocol.Outcome, error) {
	var a answer
	c, err := j.draft(ctx, &a)
	for round := 1; err == nil && j.role.Check != nil && len(a.Entries) > 0; round++ {
		var v verdict
		switch v, err = j.check(ctx, a, round); {
		case err != nil || v.Pass:
			return a.Outcome, err
		case v.Unreadable:
			return protocol.Outcome{Cannot: v.Reasons}, nil
		case round > j.role.Check.Revisions:
			return protocol.Outcome{Cannot: fmt.Sprintf("the check still failed after %d revisions: %s", round-1, v.Reasons)}, nil
		}
		revision := gate.Repair(c, &gate.Rejection{Problem: "a check found it " + v.Reasons, Reply: a.reply})
		revision.Purpose = "revision"
		err = j.gate.SendAndRepair(ctx, revision)
	}
	return a.Outcome, gate.ExplainOverflow(err, j.role.Name, j.role.Budget)
}

// draft gets a first answer, which it leaves in a. It returns the call that asks for another.
func (j *job) draft(ctx context.Context, a *answer) (gate.Call, error) {
	if len(j.role.Tools) > 0 {
		return j.runToolLoop(ctx, a)
	}
	c, err := j.prepare(ctx, func(r *view.Candidates) gate.Call { return j.taskCall(r, a) })
	if err != nil {
		return c, err
	}
	return c, j.gate.SendAndRepair(ctx, c)
}

// maxEpisodes bounds what one task pays for the board's past. If more is needed,
// the next task carries on.
const maxEpisodes = 16

// prepare reads the board and returns the task's call on it. First, while history
// is being left out of that call's view, it condenses the oldest part into episodes.
func (j *job) prepare(ctx context.Context, callOn func(*view.Candidates) gate.Call) (gate.Call, error) {
	var claimed string
	defer j.unclaim(ctx, &claimed)
	for made := 0; ; {
		r, err := j.read(ctx)
		if err != nil {
			return gate.Call{}, err
		}
		c := callOn(r)
		f, err := j.summariser.Fit(ctx, c)
		if err != nil || made == maxEpisodes {
			return c, err
		}
		writeEpisode, scope := j.summariser.NextEpisode(r, f.View)
		if writeEpisode == nil {
			return c, nil
		}
		// Whoever had the claim before may have done the work, so read again after taking it.
		if fresh, err := j.claim(ctx, &claimed, "episodes/"+j.lease.Task.Board+"/"+scope); err != nil {
			return c, err
		} else if fresh {
			continue
		}
		made++
		err = writeEpisode(ctx)
		switch _, shrank := errors.AsType[*contextview.Overflow](err); {
		case errors.Is(err, gate.ErrNoReply):
			return c, nil
		case err != nil && !shrank && !errors.Is(err, bb.ErrConflict):
			return c, err
		}
	}
}

// taskCall asks for the task's answer, which it leaves in a.
func (j *job) taskCall(r *view.Candidates, a *answer) gate.Call {
	w := j.role.Writes
	c := gate.Call{
		Purpose: "task", Model: j.gate.Model(j.role.Model), Candidates: r, View: view.TaskRequest(j.role, r),
		Repairs: gate.MaxRepairs, Condenser: j.summariser,
	}
	c.Accept = func(reply llm.Reply, v contextview.View) (err error) {
		*a = answer{reply: llm.StripReasoning(reply.Text), candidates: r, shown: r.Shown(v)}
		if a.Outcome, err = output.Parse(w, reply.Text, a.shown...); err != nil {
			return err
		}
		if err := output.Validate(w, a.Entries, view.Citable(a.shown)); err != nil {
			return err
		}
		for _, e := range a.Entries {
			if len(e.Cites) > 0 && err == nil {
				err = output.CheckQuotations(e.Text, append(a.sources(e.Cites), j.lease.Entry))
			}
		}
		return err
	}
	if w.Structured() {
		c.Schema = func(v contextview.View) json.RawMessage {
			return output.Schema(w, j.evidence(view.Citable(r.Shown(v))))
		}
	}
	return c
}

// evidence is what a model is offered to cite. Left the choice, small ones cite
// the question that they were asked, so that is offered only if nothing else is.
func (j *job) evidence(citable []bb.EntryID) []bb.EntryID {
	asked := func(id bb.EntryID) bool { return id == j.lease.Entry.ID || id == j.lease.Task.Run }
	if rest := slices.DeleteFunc(slices.Clone(citable), asked); len(rest) > 0 {
		return rest
	}
	return citable
}

// sources returns the entries behind citations: each that was cited, if it is at
// hand, and each in the view that passed the citation on.
func (a answer) sources(cites []bb.EntryID) []bb.Entry {
	var sources []bb.Entry
	wanted, inView := contract.Set(cites), contract.Set(contract.IDs(a.shown))
	for _, id := range cites {
		if e, atHand := a.candidates.Entries[id.String()]; atHand {
			sources = append(sources, e)
		}
	}
	for _, e := range a.shown {
		passesOn := slices.ContainsFunc(view.ShownIDs(e)[1:], func(id bb.EntryID) bool { return wanted[id] && !inView[id] })
		if passesOn && !wanted[e.ID] {
			sources = append(sources, e)
		}
	}
	return sources
}

// citedItems are the sources of the whole answer.
func (a answer) citedItems() []contextview.Item {
	var cites []bb.EntryID
	for _, e := range a.Entries {
		cites = append(cites, e.Cites...)
	}
	items := a.candidates.Items(a.sources(contract.Unique(cites))...)
	for i := range items {
		items[i].Score, items[i].Why = 1, "cited"
	}
	return items
}
