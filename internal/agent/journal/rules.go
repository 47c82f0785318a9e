package journal

import (
	"cmp"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// MaxWithoutProgress is how often the same call may be made while nothing changes.
const MaxWithoutProgress = 3

// A Call is one that a model asks for. Two are the same if they are equal.
type Call struct {
	Tool       string // unique among the role's
	Name       string // of the tool, in its notes
	Arguments  string // in canonical form
	Cited      string // in a rerun, as [protocol.CitedIn] gives it
	Repeatable bool
	Approve    bool // it needs a person's approval
}

// A Ruling says what to do about a call.
type Ruling struct {
	Do   Do
	Key  string   // for Run and Ask
	Note bb.Entry // the result, for Reuse and Repeat; the decision, for Refuse
	// MayHaveRun, for Ask, says why the call may have taken effect already. Without it, the call needs approval.
	MayHaveRun string
	// InDoubt, for Ask, is [protocol.Approval.InDoubt].
	InDoubt bool
	// MayInsist, for Reuse and Repeat, says that the saved result may no longer be true. The model
	// is told so, and a person is asked if it makes the call once more.
	MayInsist bool
}

// Do is the kind of a [Ruling].
type Do int

// The kinds of ruling.
const (
	Run    Do = iota
	Reuse     // this very run is in the journal, from another attempt
	Repeat    // the model has asked for it before, and nothing since calls for another run
	Stop      // it is part of a loop that makes no progress
	Refuse    // a person has refused it
	Ask       // a person must decide
)

// An asked call is one that the model has asked for in this attempt.
type asked struct {
	Call
	result    bb.Entry // zero if it got none of its own
	answer    string   // what came of it
	progress  bool     // it changed something, or found something new
	mayInsist bool
}

// Rule decides on the model's next call. Notes up to the id earlier are those of earlier attempts.
//
// An attempt that asks for the same calls as the last gets their saved results in the same order,
// so it runs nothing until it gets further.
func (j *Journal) Rule(c Call, earlier bb.EntryID) Ruling {
	since := j.askedSince(c)
	insists := slices.ContainsFunc(since, func(a asked) bool { return a.Call == c && a.mayInsist })
	if j.stuck(c) && !insists {
		return Ruling{Do: Stop}
	}
	if len(since) == 0 {
		return j.ruleAfter(c, 0, earlier)
	}
	switch last := since[0].result; {
	case mayRunAgain(since[0], since[1:], earlier):
		return j.ruleAfter(c, last.ID, earlier)
	case insists:
		c.Approve = true // only a person can tell this from a second payment
		ruling := j.ruleAfter(c, max(last.ID, earlier), earlier)
		ruling.MayHaveRun = fmt.Sprintf("%s records this same call as completed, and the model wants it made a second time", last.ID)
		return ruling
	default:
		return Ruling{Do: Repeat, Note: last, MayInsist: j.mayBeUntrue(c, last, earlier)}
	}
}

// askedSince returns this attempt's calls from the last time that c got a result, if it has.
func (j *Journal) askedSince(c Call) []asked {
	for i, a := range slices.Backward(j.asked) {
		if a.Call == c && a.result.Kind == bb.KindToolResult {
			return j.asked[i:]
		}
	}
	return nil
}

// mayRunAgain reports whether the calls since one give the model a reason to make it again.
func mayRunAgain(last asked, since []asked, earlier bb.EntryID) bool {
	failed := has(last.result, protocol.TagFailed)
	if last.Repeatable || has(last.result, protocol.TagNotStarted) || failed && last.result.ID <= earlier {
		return true
	}
	return slices.ContainsFunc(since, func(a asked) bool {
		// By ids, since a later attempt may ask for saved calls in an order in which they never ran.
		succeededSince := a.result.Kind == bb.KindToolResult && a.result.ID > last.result.ID && succeeded(a.result)
		return a.Call != last.Call && (failed || a.Tool == last.Tool && succeededSince)
	})
}

// ruleAfter reuses the call's first saved result after the id seen that still stands. If there is
// none, it rules on a new run.
func (j *Journal) ruleAfter(c Call, seen, earlier bb.EntryID) Ruling {
	results, key := j.resultsOf(c)
	for i, e := range results {
		if e.ID <= seen || !c.Repeatable && has(e, protocol.TagUnknown) {
			continue
		}
		if e.ID > earlier { // the attempt is going through its own turns again, after a wait
			return Ruling{Do: Reuse, Note: e}
		}
		superseded := i+1 < len(results) && results[i+1].ID <= earlier
		if !c.Repeatable && succeeded(e) || !superseded && j.stillHolds(e, earlier) {
			return Ruling{Do: Reuse, Note: e, MayInsist: j.mayBeUntrue(c, e, earlier)}
		}
	}
	if c.Repeatable {
		return j.ruleOnRun(key, "", c.Approve)
	}
	return j.ruleOnRun(key, cmp.Or(j.doubt(c.Name, key), j.earlierDoubt(c)), c.Approve)
}

// RuleOnOpen decides on one of the [Journal.OpenActions]. Its ruling is Run, Refuse or Ask.
func (j *Journal) RuleOnOpen(started bb.Entry) Ruling {
	return j.ruleOnRun(started.Tags[0], j.doubt(started.Text, started.Tags[0]), false)
}

// doubt says why an action that has no saved result may have taken effect, if it may have.
func (j *Journal) doubt(name, key string) string {
	switch {
	case j.lease.Restored:
		return protocol.AfterRestore
	case j.run(key).open():
		return "it was started, and no result was saved"
	case j.run(key).unconfirmed():
		return "its first run gave no answer, and its second failed"
	case j.lease.Task.Redo[name] != 0:
		return fmt.Sprintf("this task redoes work that a retry, a correction or an erasure took back, and that work had called %s, last in %s", name, j.lease.Task.Redo[name])
	}
	return ""
}

// ruleOnRun decides on a run that has no result to reuse.
func (j *Journal) ruleOnRun(key, doubt string, approve bool) Ruling {
	r := j.run(key)
	// An approval is for one run, unless that is turned away.
	spent := r.decision.ID < r.started.ID && (r.open() || !has(r.lastResult(), protocol.TagNotStarted))
	undecided := r.decision.ID == 0 || doubt != "" && spent
	switch {
	case undecided && (doubt != "" || approve):
		return Ruling{Do: Ask, Key: key, MayHaveRun: doubt, InDoubt: doubt != ""}
	case undecided || r.approved:
		return Ruling{Do: Run, Key: key}
	}
	refusal := r.decision
	if doubt != "" || r.askedInDoubt {
		refusal.Tags = []string{protocol.TagUnknown}
	}
	return Ruling{Do: Refuse, Note: refusal}
}

// mayBeUntrue reports whether a completed action may have to happen after all. A person's report
// may say that it never did, and a later call of its tool with other arguments may have undone it.
func (j *Journal) mayBeUntrue(c Call, result bb.Entry, earlier bb.EntryID) bool {
	if c.Repeatable || !succeeded(result) {
		return false
	}
	if has(result, protocol.TagReported) {
		return true
	}
	for _, a := range slices.Backward(j.asked) {
		began := a.result.Kind == bb.KindToolResult && !has(a.result, protocol.TagNotStarted) || has(a.result, protocol.TagUnknown)
		if began && a.Tool == c.Tool && a.result.ID > earlier {
			return a.Call != c
		}
	}
	own, _ := j.resultsOf(c)
	for _, e := range slices.Backward(j.notes) {
		r := j.run(e.Tags[0])
		if e.ID > earlier || r.started.Text != c.Name {
			continue
		}
		turnedAway := has(e, protocol.TagNotStarted) || slices.ContainsFunc(r.results, func(result bb.Entry) bool {
			return e.ID < result.ID && result.ID <= earlier && has(result, protocol.TagNotStarted)
		})
		if !turnedAway {
			return !slices.ContainsFunc(own, func(result bb.Entry) bool { return result.Tags[0] == e.Tags[0] && succeeded(result) })
		}
	}
	return false
}

// stillHolds reports whether an earlier attempt's failure, or result of a repeatable call, may stand in
// for a new run. Any call may have mended a failure, and any action may have outdated a result.
func (j *Journal) stillHolds(e bb.Entry, earlier bb.EntryID) bool {
	outdates := func(other bb.Entry) bool {
		return other.ID > e.ID && (has(e, protocol.TagFailed) || j.run(other.Tags[0]).isAction())
	}
	return e.ID > j.retried && !has(e, protocol.TagUnknown) && !has(e, protocol.TagNotStarted) &&
		!slices.ContainsFunc(j.notes, func(other bb.Entry) bool { return other.ID <= earlier && outdates(other) }) &&
		!slices.ContainsFunc(j.asked, func(a asked) bool { return a.result.Kind == bb.KindToolResult && outdates(a.result) })
}

// stuck reports whether a call has been made too often since the last call that made progress.
func (j *Journal) stuck(c Call) bool {
	times := 0
	for _, a := range slices.Backward(j.asked) {
		if a.Call == c {
			times++
		}
		if a.progress {
			break
		}
	}
	return times >= MaxWithoutProgress
}

// Record adds a call to those of this attempt, with the ruling that answered it. For a call that
// ran, the ruling's note is its result. The answer tells whether the model learned anything.
func (j *Journal) Record(c Call, ruling Ruling, answer string) {
	news := true
	for _, a := range slices.Backward(j.asked) {
		if a.Call == c {
			news = a.answer != answer
			break
		}
	}
	result := ruling.Note
	if ruling.Do == Repeat {
		result = bb.Entry{}
	}
	acted := !c.Repeatable && result.Kind == bb.KindToolResult && succeeded(result)
	j.asked = append(j.asked, asked{c, result, answer, news || acted, ruling.MayInsist})
}

// Restart forgets the calls of this attempt, which then count among the earlier ones.
func (j *Journal) Restart() { j.asked = nil }
