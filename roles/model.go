package roles

import (
	"context"
	"encoding/json"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/llm"
)

// askModel works the task with the role's model.
func (j *job) askModel(ctx context.Context) (bb.Outcome, error) {
	r, err := j.read(ctx)
	if err != nil {
		return bb.Outcome{}, err
	}
	var outcome bb.Outcome
	w := j.role.writes
	c := call{purpose: "task", endpoint: j.agent.endpoints[j.role.name], reading: r, view: j.role.instruct(r.request)}
	c.accept = func(reply llm.Reply, v contextview.View) (err error) {
		if outcome, err = w.parse(reply.Text); err != nil {
			return err
		}
		return w.validate(outcome.Entries, r.citable(v))
	}
	if w.structured() {
		c.schema = func(v contextview.View) json.RawMessage { return w.replySchema(j.evidence(r.citable(v))) }
	}
	err = j.insist(ctx, c)
	return outcome, explain(err, j.role.name, j.role.budget)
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
