package agent

import (
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
)

func noEvidence(role string) string {
	return fmt.Sprintf("it found no source to cite, and the goal is no evidence; give it documents with --docs, "+
		"or if the goal holds the text to work on, set roles.%s.writes.cite_goal", role)
}

// isEvidence reports whether citing an entry backs a claim. It adds to [contract.IsEvidence]
// what only an agent knows: a digest is worth what it covers, and what a model wrote earlier
// in the run, with no tools, is worth what it cites or answers.
func (j *job) isEvidence(r *view.Candidates, id bb.EntryID) bool {
	run := j.lease.Task.Run
	e, atHand := r.Entries[id.String()]
	if !atHand { // a source passed it on
		return id != run
	}
	switch writer := j.agent.team.Roles[e.Author]; {
	case !contract.IsEvidence(e, run):
		return false
	case e.System:
		return e.Kind != bb.KindDigest || j.anyEvidence(r, e.Covers)
	case e.Run != run || e.Task == 0 || e.ID > j.lease.Entry.ID || writer == nil:
		return true
	case writer.Engine != team.EngineModel || len(writer.Tools) > 0 || len(j.agent.team.Declared.Role(writer.Name).Gather) > 0:
		return true
	}
	return j.isEvidence(r, e.Parent) || j.anyEvidence(r, e.Cites)
}

func (j *job) anyEvidence(r *view.Candidates, ids []bb.EntryID) bool {
	return slices.ContainsFunc(ids, func(id bb.EntryID) bool { return j.isEvidence(r, id) })
}

// checkEvidence rejects an entry that must cite evidence and cites none.
func (j *job) checkEvidence(r *view.Candidates, entries []bb.Write) error {
	for _, e := range entries {
		if j.role.Writes.Evidence && !j.anyEvidence(r, e.Cites) {
			return contract.ErrNoEvidence
		}
	}
	return nil
}

// offeredToCite returns the ids that a reply's schema lists. Left the choice, a small model cites
// the question that it was asked, so that is offered only if the role works on it, or nothing else is.
func (j *job) offeredToCite(r *view.Candidates, citable []bb.EntryID) []bb.EntryID {
	rest := slices.DeleteFunc(slices.Clone(citable), func(id bb.EntryID) bool { return !j.isEvidence(r, id) })
	if len(rest) == 0 || j.role.Writes.CiteGoal {
		return citable
	}
	return rest
}
