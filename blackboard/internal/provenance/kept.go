package provenance

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// A renumbering gives the ids of an earlier run's entries those of the same entries in a rerun.
type renumbering map[bb.EntryID]bb.EntryID

// match adds two lists of entries, and reports whether they say the same. It adds what they cite as far as that does.
func (r renumbering) match(tx *store.Tx, was, now []bb.Entry) bool {
	if !slices.EqualFunc(was, now, sameWords) {
		return false
	}
	for i, old := range was {
		r[old.ID] = now[i].ID
		for j := range min(len(old.Cites), len(now[i].Cites)) {
			a, _ := tx.Entry(old.Cites[j])
			if b, _ := tx.Entry(now[i].Cites[j]); sameWords(a, b) {
				r[a.ID] = b.ID
			}
		}
	}
	return true
}

func sameWords(a, b bb.Entry) bool {
	return a.Kind == b.Kind && a.Title == b.Title && a.Source == b.Source && protocol.WithoutIDs(a) == protocol.WithoutIDs(b)
}

// sameInputs compares what a task had before the change seq with what the rerun's task has now.
func sameInputs(tx *store.Tx, was bb.Task, seq uint64, t bb.Task) (renumbering, bool) {
	r := renumbering{}
	return r, r.match(tx, given(tx, was, seq), given(tx, t, Now))
}

// apply returns a person's words with the rerun's ids. It reports false if they cite what the rerun cannot.
func (r renumbering) apply(tx *store.Tx, rerun bb.Run, e bb.Entry) (bb.Entry, bool) {
	hidden, kept := HiddenFrom(tx, rerun), bb.Entry{Author: e.Author, Data: e.Data, Title: e.Title}
	for _, id := range e.Cites {
		cited, found := tx.Entry(cmp.Or(r[id], id))
		if !found || !cited.Current() || hidden(cited) {
			return kept, false
		}
		kept.Cites = append(kept.Cites, cited.ID)
	}
	kept.Text = namedID.ReplaceAllStringFunc(e.Text, r.rename)
	if e.Data != nil {
		kept.Data = json.RawMessage(namedID.ReplaceAllStringFunc(string(e.Data), r.rename))
	}
	return kept, true
}

// namedID matches a citation, and a string that is one id.
var namedID = regexp.MustCompile(prose.Citation.String() + `|"e\d+"`)

func (r renumbering) rename(named string) string {
	return prose.RenameIDs(named, func(name string) string {
		var id bb.EntryID
		if id.UnmarshalText([]byte(name)) != nil || r[id] == 0 {
			return name
		}
		return r[id].String()
	})
}

// KeptAnswer returns what a person answered in the place of a rerun's task, if they were asked the same.
func KeptAnswer(tx *store.Tx, rerun bb.Run, t bb.Task) (bb.Entry, bool) {
	for _, c := range counterparts(tx, rerun, t) {
		run, _ := tx.Run(c.Run)
		asked, asks := tx.Rules(run.Rules).Role(t.Role).Person, tx.Rules(rerun.Rules).Role(t.Role).Person
		if c.State != bb.TaskDone || len(c.Outputs) != 1 || !reflect.DeepEqual(asked, asks) {
			continue
		}
		last, _ := tx.Entry(c.Outputs[0])
		said, _ := tx.Entry(cmp.Or(last.Corrects, last.ID)) // a correction of it is kept in its turn
		if r, same := sameInputs(tx, c.Task, said.Seq, t); same && !last.Retracted {
			said.Author = c.Agent
			return r.apply(tx, rerun, said)
		}
	}
	return bb.Entry{}, false
}

// A Correction is a person's version of one output, or their retraction of it.
type Correction struct {
	Of, With  bb.Entry
	Retracted bool
}

// KeptCorrections returns what people made of the outputs that a rerun's task has just written, where
// the task's inputs, the output and all that it cites are as they were then.
func KeptCorrections(tx *store.Tx, rerun bb.Run, t bb.Task, written []bb.Entry) (kept []Correction) {
	open := slices.Clone(written)
	for _, c := range counterparts(tx, rerun, t) {
		for _, id := range slices.Sorted(slices.Values(c.Outputs)) {
			said, _ := tx.Entry(id)
			// Whoever retracts a result and asks for a rerun wants another.
			retracted := said.Retracted && !said.Removed && said.Kind != tx.Rules(rerun.Rules).Result && tx.Rules(rerun.Rules).Role(t.Role).Person == nil
			if !retracted && (said.Corrects == 0 || said.Retracted) {
				continue
			}
			original, _ := tx.Entry(cmp.Or(said.Corrects, said.ID))
			r, same := sameInputs(tx, c.Task, original.Seq, t)
			i := slices.IndexFunc(open, func(e bb.Entry) bool { return same && r.match(tx, withCited(tx, original), withCited(tx, e)) })
			if i < 0 {
				continue
			}
			if with, ok := r.apply(tx, rerun, said); ok || retracted {
				kept = append(kept, Correction{open[i], with, retracted})
			}
			open = slices.Delete(open, i, i+1)
		}
	}
	return kept
}

func withCited(tx *store.Tx, e bb.Entry) []bb.Entry {
	entries := []bb.Entry{e}
	for _, id := range e.Cites {
		cited, _ := tx.Entry(id)
		entries = append(entries, cited)
	}
	return entries
}

// KeptDecision returns what a person decided of the same call in the place of a rerun's task. It stands if the
// task's inputs are unchanged, or if the call ran, so that the rerun only takes its result.
func KeptDecision(tx *store.Tx, rerun bb.Run, t bb.Task, call protocol.Approval) (said bb.Entry, approved, found bool) {
	signature := func(a protocol.Approval) string {
		return protocol.CallSignature(a.Tool, a.Arguments, citedIn(tx, a.Arguments))
	}
	for _, c := range counterparts(tx, rerun, t) {
		for _, note := range slices.Backward(c.notes(tx)) {
			d, isDecision := protocol.DecisionIn(note)
			if !isDecision || !note.Current() || len(note.Cites) == 0 {
				continue
			}
			var asked protocol.Approval
			question, _ := tx.Entry(note.Cites[0])
			if json.Unmarshal(question.Data, &asked) != nil || signature(asked) != signature(call) {
				continue
			}
			said = bb.Entry{Author: note.Author, Text: note.Text}
			_, unchanged := sameInputs(tx, c.Task, note.Seq, t)
			unchanged = unchanged && c.sameSources(tx, note, t)
			switch {
			case call.Saved:
				return said, true, d.Approved
			case !d.Approved:
				return said, false, unchanged
			default: // A yes is for one run of the call, and one from a backup may have been acted on since.
				return said, true, unchanged && asked.MayHaveRun == "" && call.MayHaveRun == "" && note.ID > tx.Restored()
			}
		}
	}
	return bb.Entry{}, false, false
}

// KeptGuidance returns a person's reply to the same escalation in the place of a rerun's task, given how many
// replies the task has had. An escalation that was dismissed with no words has the zero Entry.
func KeptGuidance(tx *store.Tx, rerun bb.Run, t bb.Task, had int, title string) (said bb.Entry, dismissed, found bool) {
	for _, c := range counterparts(tx, rerun, t) {
		notes := c.notes(tx)
		replies := slices.DeleteFunc(slices.Clone(notes), func(e bb.Entry) bool { return e.Kind != bb.KindGuidance || !e.Current() })
		if had < len(replies) && sameReason(replies[had].Title, title) {
			if r, same := sameInputs(tx, c.Task, replies[had].Seq, t); same && c.sameSources(tx, replies[had], t) {
				said, found = r.apply(tx, rerun, replies[had])
				return said, false, found
			}
		}
		if c.Dismissed && sameReason(c.Reason, t.Reason) && len(notes) > 0 {
			_, same := sameInputs(tx, c.Task, Now, t)
			return bb.Entry{}, true, same && c.sameSources(tx, notes[len(notes)-1], t) // the notice of the escalation
		}
	}
	return bb.Entry{}, false, false
}

// sameSources reports whether the sources that the task's model had been shown before a note still say
// the same, and the rerun's task t has had no tool result that it had not.
func (c counterpart) sameSources(tx *store.Tx, note bb.Entry, t bb.Task) bool {
	had := map[string]bool{}
	for _, e := range c.notes(tx) {
		if e.Kind == bb.KindToolResult && e.Seq < note.Seq {
			had[protocol.WithoutIDs(e)] = true
		}
	}
	for e := range tx.Children(t.Entry) {
		if e.Task == t.ID && e.Kind == bb.KindToolResult && !had[protocol.WithoutIDs(e)] {
			return false
		}
	}
	tracer := NewTracer(tx)
	for _, id := range c.run.calls[c.ID] {
		receipt, _ := tx.ReceiptHead(id)
		sources, _ := protocol.Shown(receipt)
		for _, id := range sources {
			if e, found := tx.Entry(id); found && e.Run != c.Run && receipt.Seq < note.Seq {
				if _, changed := tracer.changeOf(e, note); changed {
					return false
				}
			}
		}
	}
	return true
}

func sameReason(a, b string) bool {
	return prose.Citation.ReplaceAllString(a, "") == prose.Citation.ReplaceAllString(b, "")
}
