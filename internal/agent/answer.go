package agent

import (
	"encoding/json"
	"slices"
	"strings"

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
	coverage   view.Coverage
}

// taskCall asks for the task's answer, which it leaves in a.
func (j *job) taskCall(r *view.Candidates, a *answer) gate.Call {
	w := j.role.Writes
	c := gate.Call{
		Purpose: "task", Model: j.gate.Model(j.role.Model), Candidates: r, View: view.TaskRequest(j.role, r),
		Repairs: gate.MaxRepairs, Condenser: j.summariser, AsksToCite: w.Cite,
	}
	c.Accept = func(reply llm.Reply, v contextview.View) (err error) {
		*a = answer{reply: llm.StripReasoning(reply.Text), candidates: r, shown: r.Shown(v), coverage: r.Coverage(v)}
		text := strings.ReplaceAll(reply.Text, c.View.Reminder, "") // a small model may copy the whole list of constraints
		if a.Outcome, err = output.Parse(w, text, a.shown...); err != nil {
			return err
		}
		return j.validate(a)
	}
	if w.Structured() {
		c.Schema = func(v contextview.View) json.RawMessage {
			return output.Schema(w, j.offeredToCite(r, view.Citable(r.Shown(v))))
		}
	}
	return c
}

// validate rejects an answer that breaks the role's contract. One that no source could
// have backed becomes an escalation, since a repair would only invite a false citation.
func (j *job) validate(a *answer) error {
	citable := view.Citable(a.shown)
	if len(a.Entries) > 0 && j.lacksEvidence(a.candidates, citable) {
		a.Outcome = protocol.Outcome{Cannot: noEvidence(j.role.Name)}
		return nil
	}
	if err := output.Validate(j.role.Writes, a.Entries, citable); err != nil {
		return err
	}
	for _, e := range a.Entries {
		if len(e.Cites) > 0 {
			if err := output.CheckQuotations(e.Text, append(a.sources(e.Cites), j.lease.Entry)); err != nil {
				return err
			}
		}
	}
	return j.checkEvidence(a.candidates, a.Entries)
}

// addCaveats has each entry say what its model did not read or compute. The words are ours, so no
// model can leave them out. They follow any check, which judges only the model's own.
func (j *job) addCaveats(a *answer) {
	var unread string
	if c := a.coverage; !c.Whole && c.Seen < c.Passages {
		unread += "\n\n" + view.Prompt("caveat-document", c)
	}
	if j.summariser.CutInputs() {
		unread += "\n\n" + view.Prompt("caveat-inputs", nil)
	}
	if a.candidates != nil && a.candidates.PartlyRead > 0 {
		unread += "\n\n" + view.Prompt("caveat-gathered", a.candidates.PartlyRead)
	}
	if unread != "" {
		a.tag(protocol.TagPartlyRead)
	}
	for i, e := range a.Entries {
		if a.Entries[i].Text += unread; slices.Contains(e.Tags, tagNotComputed) {
			a.Entries[i].Text += "\n\n" + view.Prompt("tool-query-not-computed", nil)
		}
	}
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
