package schedule

import (
	"cmp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Correct puts a person's version in the place of a role's output, and has what stood on that output redone.
func (s Step) Correct(c bb.Correction) (bb.EntryID, error) {
	old, found := s.Tx.Entry(c.Entry)
	if !found {
		return 0, bb.ErrNotFound.With("there is no entry %s", c.Entry)
	}
	r := s.run(old.Run)
	if err := r.checkCorrectable(old); err != nil {
		return 0, err
	}
	said, err := s.corrected(old, c)
	if err != nil {
		return 0, err
	}
	t, _ := s.Tx.Task(old.Task)
	e, err := r.replaceOutput(&t, old, said, c.Writes)
	if err != nil {
		return 0, err
	}
	void := map[bb.EntryID]bool{}
	t.Redo = r.retractTrees([]bb.EntryID{old.ID}, t.Redo, void)
	s.Tx.PutTask(t)
	r.Unwoken = append(r.Unwoken, e.ID)
	for again := r.redoable(slices.Concat(t.Holds, r.citing(t.ID, void))); ; {
		if err := r.reopen(again, void); err != nil {
			return 0, err
		}
		// That has retracted more, which others may cite in turn.
		if again = r.redoable(r.citing(t.ID, void)); len(again) == 0 {
			r.save()
			return e.ID, nil
		}
	}
}

// checkCorrectable may be called on a nil run.
func (r *run) checkCorrectable(e bb.Entry) error {
	if r == nil || e.Task == 0 || e.System {
		return bb.ErrInvalid.With("%s is a %s that no role wrote as its output; to change it, post a new version or retract it", e.ID, e.Kind)
	}
	switch err := r.checkReopenable(); {
	case err != nil:
		return err
	case e.ReplacedBy != 0:
		return bb.ErrConflict.With("%s has been replaced by %s; correct that", e.ID, e.ReplacedBy)
	case e.Retracted:
		return bb.ErrConflict.With("%s has been retracted", e.ID)
	case r.State == bb.RunLimit:
		return r.errAtLimit()
	}
	return nil
}

// corrected is the old entry with the person's text or data. It keeps the citations that are still current,
// unless a new text has its own.
func (s Step) corrected(old bb.Entry, c bb.Correction) (bb.Entry, error) {
	said := bb.Entry{Text: cmp.Or(strings.TrimSpace(c.Text), old.Text), Data: old.Data, Author: cmp.Or(c.Author, protocol.DefaultAuthor)}
	if len(c.Data) > 0 && string(c.Data) != "null" {
		said.Data = c.Data
	}
	if said.Content() == old.Content() {
		return said, bb.ErrInvalid.With("give a text or data that differs from that of %s", old.ID)
	}
	if marks, _ := contract.Marks(c.Text); len(marks) == 0 {
		said.Cites = slices.DeleteFunc(slices.Clone(old.Cites), func(id bb.EntryID) bool {
			cited, _ := s.Tx.Entry(id)
			return !cited.Current()
		})
	}
	return said, nil
}

// replaceOutput checks a person's words against what the role writes, and stores them in the place of an output
// of t, which the caller must store. It wakes nobody. The contract, if set, is for a run whose rules lack one.
func (r *run) replaceOutput(t *bb.Task, old, said bb.Entry, writes *bb.Contract) (bb.Entry, error) {
	role := r.rules.Role(t.Role)
	role.Person = cmp.Or(contractOf(role), role.Output, writes) // it is checked as a person's answer is
	if role.Person == nil && r.rules.File != "" {
		return old, bb.ErrInvalid.With("run %s is from an earlier version, which did not record what role %s must write; name its team with --team", r.ID, t.Role)
	}
	if _, err := schemaOf(role); err != nil {
		return old, err
	}
	e := old
	e.Text, e.Data, e.Cites = said.Text, said.Data, said.Cites
	if e.Text != old.Text {
		e.Tags = nil // they say how far the old text can be trusted
	}
	e, err := r.checkContract(role, e)
	if err != nil {
		return old, err
	}
	if e, err = r.output(*t, bb.Write{Entry: e}); err != nil {
		return old, err
	}
	if e.ID != 0 {
		return old, bb.ErrInvalid.With("the correction is the same as %s", old.ID)
	}
	e.Author, e.Task, e.Corrects = said.Author, t.ID, cmp.Or(old.Corrects, old.ID)
	if err := e.Validate(); err != nil {
		return old, err
	}
	r.stamp(&e)
	if replacedByKey := r.add(&e); !replacedByKey {
		old.ReplacedBy = e.ID
		r.end(old)
	}
	t.Outputs[slices.Index(t.Outputs, old.ID)] = e.ID
	return e, nil
}

// citesVoid reports whether a write cites an entry that a correction or a retry of the run has ended.
func (r *run) citesVoid(w bb.Write) bool {
	return slices.ContainsFunc(w.Cites, func(id bb.EntryID) bool {
		if id < r.ID {
			return false
		}
		e, _ := r.Tx.Entry(id)
		return e.Run == r.ID && provenance.IsVoid(r.Tx, e)
	})
}

// citing returns the tasks, other than the corrected one, whose outputs cite what is void.
func (r *run) citing(corrected bb.TaskID, void map[bb.EntryID]bool) (again []bb.TaskID) {
	standing := map[bb.EntryID]bool{}
	for e := range r.Tx.Entries("", r.ID, 0) { // an entry comes after its parent and all that it cites
		isOutput := e.Task != 0 && e.Task != corrected && !e.System && e.Current()
		switch {
		case void[e.ID] || standing[e.Parent]:
			standing[e.ID] = true
		case isOutput && slices.ContainsFunc(e.Cites, func(id bb.EntryID) bool { return standing[id] }):
			standing[e.ID], again = true, append(again, e.Task)
		}
	}
	return again
}

// redoable returns, once each, those of the tasks that can have another go.
func (r *run) redoable(ids []bb.TaskID) (tasks []bb.Task) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if other, _ := r.Tx.Task(id); r.hopeless(other) == nil {
			tasks = append(tasks, other)
		}
	}
	return tasks
}
