package agent

import (
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func noEvidence(role string) string {
	return fmt.Sprintf("it found no source to cite, and the goal is no evidence; give it documents with --docs, "+
		"or if the goal holds the text to work on, set roles.%s.writes.cite_goal", role)
}

// evidenceIn returns the test of whether citing one of the candidates backs a claim. It adds to
// [contract.IsEvidence] what only an agent knows, which is who wrote from what.
func (j *job) evidenceIn(r *view.Candidates) func(bb.EntryID) bool {
	run, gathers := j.lease.Task.Run, j.gathers()
	first := bb.Entry{ID: run, Kind: r.Entries[run.String()].Kind}
	// The words of a model with no tools are no better than what it was given.
	secondhand := map[bb.EntryID]bool{}
	for _, e := range r.History { // if an earlier turn used tools, their results are there too
		writer := j.agent.team.Roles[e.Author]
		secondhand[e.ID] = e.Task != 0 && e.Key == "" && !e.System && (writer == nil || writer.Engine == team.EngineModel)
	}
	for _, e := range r.Entries {
		switch {
		case e.Task == 0 || e.System:
		case e.Run == run:
			secondhand[e.ID] = !j.hasOwnSources(e.Author)
		case e.Board == j.lease.Task.Board && !contract.IsKnowledge(e): // search found it in another run, perhaps of another team
			secondhand[e.ID] = secondhand[e.ID] || j.agent.team.Roles[e.Author] == nil || !j.hasOwnSources(e.Author)
		}
	}
	grounded := false // the work started from more than a goal, such as an item
	for _, e := range append(slices.Clip(r.Inputs), j.lease.Entry) {
		if protocol.IsGathered(e, j.lease.Entry.ID, gathers) {
			secondhand[e.ID] = false
		} else if !e.System && !secondhand[e.ID] && contract.IsEvidence(e, first) {
			grounded = true
		}
	}
	firsthand := func(id bb.EntryID) bool {
		e, atHand := r.Entries[id.String()]
		return id != run && (!atHand || contract.IsEvidence(e, first) && !secondhand[id]) // one that is not was passed on by a source
	}
	var isEvidence func(bb.EntryID) bool
	isEvidence = func(id bb.EntryID) bool {
		switch e := r.Entries[id.String()]; {
		case e.System && e.Kind == bb.KindDigest:
			return slices.ContainsFunc(e.Covers, isEvidence)
		case secondhand[id]:
			return contract.IsEvidence(e, first) && (grounded && e.Run == run || slices.ContainsFunc(e.Cites, firsthand))
		}
		return firsthand(id)
	}
	return isEvidence
}

// hasOwnSources reports whether what a role writes may rest on more than its ancestors and citations.
func (j *job) hasOwnSources(name string) bool {
	role := j.agent.team.Roles[name]
	return role == nil || role.Engine != team.EngineModel || len(role.Tools) > 0 || role.Writes.CiteGoal || len(j.agent.team.Declared.Role(name).Gather) > 0
}

// lacksEvidence reports whether the role must cite evidence, and none of the ids is any.
func (j *job) lacksEvidence(r *view.Candidates, ids []bb.EntryID) bool {
	return j.role.Writes.Evidence && !slices.ContainsFunc(ids, j.evidenceIn(r))
}

// checkEvidence rejects an entry that must cite evidence and cites none.
func (j *job) checkEvidence(r *view.Candidates, entries []bb.Write) error {
	if !j.role.Writes.Evidence {
		return nil
	}
	isEvidence := j.evidenceIn(r)
	for _, e := range entries {
		if !slices.ContainsFunc(e.Cites, isEvidence) {
			return contract.ErrNoEvidence
		}
	}
	return nil
}

// offeredToCite returns the ids that a reply's schema lists. Left the choice, a small model cites
// the question that it was asked, so that is offered only if the role works on it, or nothing else is.
func (j *job) offeredToCite(r *view.Candidates, citable []bb.EntryID) []bb.EntryID {
	if w := j.role.Writes; !w.Cite || w.CiteGoal {
		return citable
	}
	isEvidence := j.evidenceIn(r)
	asks := func(id bb.EntryID) bool { return !isEvidence(id) || r.RepeatsGoal(r.Entries[id.String()]) }
	if rest := slices.DeleteFunc(slices.Clone(citable), asks); len(rest) > 0 {
		return rest
	}
	return citable
}
