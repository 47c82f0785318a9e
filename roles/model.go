package roles

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// An answer is a valid reply, and what the model saw when it gave it.
type answer struct {
	bb.Outcome
	reply   string
	reading *reading
	shown   []bb.Entry
}

// askModel works the task with the role's model.
func (j *job) askModel(ctx context.Context) (bb.Outcome, error) {
	var a answer
	c, err := j.draft(ctx, &a)
	for round := 1; err == nil && j.role.check != nil && len(a.Entries) > 0; round++ {
		var v verdict
		switch v, err = j.check(ctx, a, round); {
		case err != nil || v.Pass:
			return a.Outcome, err
		case v.Unreadable:
			return bb.Outcome{Cannot: v.Reasons}, nil
		case round > j.role.check.revisions:
			return bb.Outcome{Cannot: fmt.Sprintf("the check still failed after %d revisions: %s", round-1, v.Reasons)}, nil
		}
		revision := j.repair(c, &rejection{problem: "a check found it " + v.Reasons, reply: a.reply})
		revision.purpose = "revision"
		err = j.insist(ctx, revision)
	}
	return a.Outcome, explain(err, j.role.name, j.role.budget)
}

// draft gets a first answer, which it leaves in a. It returns the call that asks for another.
func (j *job) draft(ctx context.Context, a *answer) (call, error) {
	if len(j.role.tools) > 0 {
		return j.converse(ctx, a)
	}
	c, err := j.prepare(ctx, func(r *reading) call { return j.taskCall(r, a) })
	if err != nil {
		return c, err
	}
	return c, j.insist(ctx, c)
}

// taskCall asks for the task's answer, which it leaves in a.
func (j *job) taskCall(r *reading, a *answer) call {
	w := j.role.writes
	c := call{
		purpose: "task", endpoint: j.endpoint(j.role.model), reading: r, view: j.role.instruct(r),
		repairs: maxRepairs, ownInputs: true,
	}
	c.accept = func(reply llm.Reply, v contextview.View) (err error) {
		*a = answer{reply: llm.Prose(reply.Text), reading: r, shown: r.shown(v)}
		if a.Outcome, err = w.parse(reply.Text); err != nil {
			return err
		}
		if err := w.validate(a.Entries, citable(a.shown)); err != nil {
			return err
		}
		for _, e := range a.Entries {
			if len(e.Cites) > 0 && err == nil {
				err = checkQuotations(e.Text, append(a.sources(e.Cites), j.lease.Entry))
			}
		}
		return err
	}
	if w.structured() {
		c.schema = func(v contextview.View) json.RawMessage { return w.replySchema(j.evidence(citable(r.shown(v)))) }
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
	wanted, inView := setOf(cites), setOf(idsOf(a.shown))
	for _, id := range cites {
		if e, atHand := a.reading.entries[id.String()]; atHand {
			sources = append(sources, e)
		}
	}
	for _, e := range a.shown {
		passesOn := slices.ContainsFunc(shownIDs(e)[1:], func(id bb.EntryID) bool { return wanted[id] && !inView[id] })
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
	items := a.reading.items(a.sources(contract.Unique(cites))...)
	for i := range items {
		items[i].Score, items[i].Why = 1, "cited"
	}
	return items
}
