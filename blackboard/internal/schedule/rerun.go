package schedule

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// StartRerun starts a new run of an earlier one's goal.
func (s Step) StartRerun(q protocol.Rerun) (bb.EntryID, error) {
	named := s.run(q.Run)
	if named == nil {
		return 0, s.Tx.RunNotFound(q.Run)
	}
	last := cmp.Or(s.run(named.LastRerun), named)
	if last.Leased > 0 {
		return 0, bb.ErrConflict.With("run %s has tasks that an agent holds. Wait for them; or if that agent is gone, finish the run "+
			"with coordinator run --team FILE --resume %[1]s, or stop it with coordinator cancel %[1]s", last.ID)
	}
	first, err := s.goalOf(last.Run)
	if err != nil {
		return 0, err
	}
	first.Tags = q.Tags
	if err := cmp.Or(contract.CheckStart(q.Rules, first), checkWoken(q.Rules, first)); err != nil {
		return 0, err
	}
	digest, err := s.adopt(q.Rules, first.Board)
	if err != nil {
		return 0, err
	}
	if first, err = s.place(first); err != nil {
		return 0, err
	}
	s.stamp(&first)
	if !last.Ended() {
		last.stop(bb.RunCancelled, "cancelled for its rerun "+first.ID.String())
		last.save()
	}
	if last.RerunOf == 0 { // The first release did not count actions.
		s.countActions(last.ID)
	}
	rerun := bb.Run{
		Rules: digest, RerunOf: named.ID, Fresh: q.Fresh,
		Replaces: append([]bb.EntryID{last.ID}, last.Replaces...), Date: last.Today(),
	}
	s.editEarlier(rerun.Replaces, func(earlier *bb.Run) { earlier.LastRerun = first.ID })
	s.startsRerun = true
	s.begin(&first, rerun, s.woken(s.Tx.Rules(digest), first, ""))
	s.PassTurn(last.Run) // its escalations are closed
	return first.ID, nil
}

func (s Step) countActions(id bb.EntryID) {
	run, _ := s.Tx.Run(id)
	run.Actions = 0
	for e := range s.Tx.Entries("", id, 0) {
		if protocol.IsAction(e) {
			run.Actions++
		}
	}
	s.Tx.PutRun(run)
}

// goalOf returns the first entry of a run in its current version.
func (s Step) goalOf(run bb.Run) (bb.Entry, error) {
	first, _ := s.Tx.Entry(run.ID)
	if first.Key != "" {
		first, _ = s.Tx.Latest(first.Board, first.Scope, first.Key)
	}
	switch {
	case s.Tx.BeingPruned(first):
		return first, bb.ErrNotFound.With("run %s is being pruned", run.ID)
	case first.Retracted:
		return first, bb.ErrConflict.With("the first entry of run %s was retracted; start a new run", run.ID)
	case first.Run != 0 && first.Run != run.ID:
		return first, bb.ErrConflict.With("the first entry of run %s has a new version in run %s; rerun that", run.ID, first.Run)
	}
	return first, nil
}

// editEarlier changes the earlier runs of a rerun. It retracts the episodes that summarise a run
// not yet replaced, since they would keep its words in views.
func (s Step) editEarlier(ids []bb.EntryID, edit func(*bb.Run)) {
	for _, id := range ids {
		earlier, found := s.Tx.Run(id)
		if !found {
			continue
		}
		if earlier.ReplacedBy == 0 {
			for _, episode := range s.Tx.EpisodesOf(id) {
				e, _ := s.Tx.Entry(episode)
				s.withdraw(e)
			}
		}
		edit(&earlier)
		s.Tx.PutRun(earlier)
	}
}

// replace has the run take an earlier one's place. A key that only the earlier one wrote goes with it.
func (r *run) replace(earlier *bb.Run) {
	if earlier.ReplacedBy == 0 {
		var keyed []bb.Entry
		for e := range r.Tx.Entries("", earlier.ID, 0) {
			if e.Task != 0 && e.Key != "" && e.Scope == earlier.Scope {
				keyed = append(keyed, e)
			}
		}
		for _, e := range keyed {
			e.Removed = true
			r.withdraw(e)
		}
	}
	earlier.ReplacedBy = r.ID
}

// tagOutdatedKey marks the output of a rerun that was stored without its key.
const tagOutdatedKey = "outdated_key"

// keepNewerVersion takes the key off a rerun's output if somebody has written or retracted that key since the first
// run of its goal. An old turn of a conversation must not undo what a later one has learned.
func (r *run) keepNewerVersion(t bb.Task, w *bb.Write) {
	if r.RerunOf == 0 || w.Key == "" {
		return
	}
	on, _ := r.Tx.Entry(t.Entry)
	latest, found := r.Tx.Latest(r.Board, on.Scope, w.Key)
	if !found || latest.Run == r.ID || latest.Removed {
		return
	}
	place := latest.ID
	if writer, found := r.Tx.Run(latest.Run); found {
		place = writer.Place()
	}
	if first := r.Place(); place > first || place == first && latest.Retracted && !provenance.IsVoid(r.Tx, latest) {
		w.Key, w.IfVersion, w.Tags = "", nil, append(w.Tags, tagOutdatedKey)
	}
}

// Reuse stores a call that an agent has answered from an earlier one.
func (s Step) Reuse(f protocol.Fence, receipt store.PackedReceipt, reply store.PackedReply) (bb.CallID, error) {
	t, err := s.Held(f)
	if err != nil {
		return 0, err
	}
	r := s.run(t.Run)
	reused, found := s.Tx.Call(receipt.Reuses)
	switch {
	case !found || !slices.Contains(r.Replaces, reused.Run):
		return 0, bb.ErrNotFound.With("no earlier run of %s has the call %s", r.ID, receipt.Reuses)
	case receipt.State != bb.CallDone && receipt.State != bb.CallRejected:
		return 0, bb.ErrInvalid.With("a reused call is done or rejected, not %q", receipt.State)
	}
	c := s.newCall(t, receipt.Call)
	c.State, c.Reason, c.Finished, c.Reuses, c.Saved = receipt.State, receipt.Reason, s.Now, reused.ID, cmp.Or(reused.Saved, reused.Usage)
	protocol.AddUsage(&r.Saved, c.Saved)
	r.save()
	receipt.Call = c
	id := s.Tx.AddReceipt(receipt)
	s.Tx.PutReply(id, reply)
	return id, nil
}

// asksPerson notes that a task now needs a person, whose earlier word a rerun may keep.
func (r *run) asksPerson(t bb.Task) {
	if r.RerunOf != 0 {
		r.asking = append(r.asking, t.ID)
	}
}

// keepReplies answers the tasks that have come to need a person in this step, wherever one answered the
// same before. It comes last in a step, when every task and gather is as a reply would find it.
func (r *run) keepReplies() {
	for ; len(r.asking) > 0 && !r.Ended(); r.asking = r.asking[1:] {
		t, _ := r.Tx.Task(r.asking[0])
		switch {
		case t.State != bb.TaskWaiting || t.Action != 0:
		case r.rules.Role(t.Role).Person != nil:
			if said, found := provenance.KeptAnswer(r.Tx, r.Run, t); found && r.answer(t, said) == nil { // or the rules now refuse it
				r.Kept++
			}
		case !r.keepAnswerInPlace(t):
			r.keepDecision(t)
		}
	}
}

func (r *run) keepDecision(t bb.Task) {
	call, _ := r.pendingCall(t)
	said, approved, found := provenance.KeptDecision(r.Tx, r.Run, t, call)
	switch {
	case approved && r.rules.Role(t.Role).External != nil: // Its worker gets no saved result, and would act again.
		return
	case found:
		r.Kept++
	case call.Saved:
		said, approved = bb.Entry{Author: "coordinator", Text: "An earlier run made this call, so its result is reused."}, true
	default:
		return
	}
	var ask bb.Ask
	r.describeCall(&ask, t)
	_ = r.decide(t, ask, said, &approved) // it was valid before
}

// escalate ends a task that its role cannot do. In a rerun, a person may have answered that already.
func (r *run) escalate(t bb.Task, reason string) {
	t.Reason = clipReason(reason)
	if r.RerunOf != 0 {
		if r.keepAnswerInPlace(t) {
			return
		}
		said, dismissed, found := provenance.KeptGuidance(r.Tx, r.Run, t, r.repliesTo(t), guidanceTitle(inReplyTo, t))
		if found {
			r.Kept++
		}
		if found && !dismissed {
			r.move(&t, bb.TaskEscalated, reason) // The task gets the same notes as before, so that its next request is the same too.
			r.leaveNotice(t)
			said.Kind = bb.KindGuidance
			r.keepGuidance(t, said, inReplyTo)
			r.revive(t)
			r.hold([]bb.TaskID{t.ID}, 0) // a gather has nothing left to wait for
			return
		}
		t.Dismissed = found
	}
	r.giveUp(t, bb.TaskEscalated, reason)
}

// repliesTo counts the replies that people have given a task in words.
func (r *run) repliesTo(t bb.Task) int {
	return len(slices.DeleteFunc(r.notes(t), func(e bb.Entry) bool { return e.Kind != bb.KindGuidance }))
}

// keepAnswerInPlace completes a task that needs a person with what a person answered in its place before, if any did.
func (r *run) keepAnswerInPlace(t bb.Task) bool {
	said, dismissed, found := provenance.KeptGuidance(r.Tx, r.Run, t, r.repliesTo(t), guidanceTitle(inPlaceOfRole, r.withWholeReason(t)))
	if !found || dismissed {
		return false
	}
	output, err := r.checkInPlace(t, said)
	if err != nil { // the rules now refuse it
		return false
	}
	r.noteInPlace(t, said)
	r.Kept++
	return r.completeInPlace(t, output, said.Author) == nil
}

// keepCorrections corrects or retracts what a rerun's task has just written as people did before, and returns the entries that then stand.
func (r *run) keepCorrections(t *bb.Task, written []bb.Entry) []bb.Entry {
	if r.RerunOf == 0 {
		return written
	}
	for _, c := range provenance.KeptCorrections(r.Tx, r.Run, *t, written) {
		i := slices.IndexFunc(written, func(w bb.Entry) bool { return w.ID == c.Of.ID })
		if c.Retracted {
			r.withdraw(c.Of)
			written, r.Kept = slices.Delete(written, i, i+1), r.Kept+1
		} else if e, err := r.replaceOutput(t, c.Of, c.With, nil); err == nil { // or the rules now refuse it
			written[i], r.Kept = e, r.Kept+1
		}
	}
	return written
}
