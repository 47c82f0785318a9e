package journal

import (
	"bytes"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// MaxWithoutProgress is how often the same call may be made while nothing changes.
const MaxWithoutProgress = 3

// A Call is one that a model asks for. Two are the same if they are equal.
type Call struct {
	Tool       string // unique among the role's
	Arguments  string // in canonical form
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
	result   bb.Entry // zero if it got none of its own
	answer   string   // what came of it
	progress bool     // it changed something, or found something new
}

// Rule decides on the model's next call. Notes up to the id earlier are those of earlier attempts.
//
// An attempt that asks for the same calls as the last gets their saved results in the same order,
// so it runs nothing until it gets further.
func (j *Journal) Rule(c Call, earlier bb.EntryID) Ruling {
	if j.Stuck(c) {
		return Ruling{Do: Stop}
	}
	var seen bb.EntryID // results up to here are not this run's
	for i, a := range slices.Backward(j.asked) {
		if a.Call != c || a.result.Kind != bb.KindToolResult {
			continue
		}
		switch {
		case mayRunAgain(a, j.asked[i+1:]):
			seen = a.result.ID
		case j.MayBeUndone(a.result, earlier): // only a person can tell that from a second payment
			seen, c.Approve = earlier, true
		default:
			return Ruling{Do: Repeat, Note: a.result}
		}
		break
	}
	results, key := j.resultsOf(c)
	for i, e := range results {
		switch superseded := i+1 < len(results) && results[i+1].ID <= earlier; {
		case e.ID <= seen, !c.Repeatable && has(e, TagUnknown):
		case e.ID > earlier, !c.Repeatable && succeeded(e), !superseded && j.stillHolds(e, earlier):
			return Ruling{Do: Reuse, Note: e}
		}
	}
	return j.RuleOnKey(c, key)
}

// mayRunAgain reports whether the calls since one give the model a reason to make it again.
func mayRunAgain(last asked, since []asked) bool {
	if last.Repeatable || has(last.result, TagNotStarted) {
		return true
	}
	return slices.ContainsFunc(since, func(a asked) bool {
		// By ids, since a later attempt may ask for saved calls in an order in which they never ran.
		ranSince := a.result.Kind == bb.KindToolResult && a.result.ID > last.result.ID && !has(a.result, TagNotStarted)
		return a.Call != last.Call && (has(last.result, TagFailed) || a.Tool == last.Tool && ranSince)
	})
}

// MayBeUndone reports whether a result is that of an action which an earlier attempt completed,
// and whose tool those attempts last ran with other arguments.
func (j *Journal) MayBeUndone(result bb.Entry, earlier bb.EntryID) bool {
	own := j.run(result.Tags[0])
	for _, e := range slices.Backward(j.results) {
		if other := j.run(e.Tags[0]).started; e.ID <= earlier && other.Text == own.started.Text && !has(e, TagNotStarted) {
			return e.ID > result.ID && own.isAction() && succeeded(result) && !bytes.Equal(other.Data, own.started.Data)
		}
	}
	return false
}

// stillHolds reports whether an earlier attempt's failure, or result of a repeatable call, may stand in
// for a new run. Any call may have mended a failure, and any action may have outdated a result.
func (j *Journal) stillHolds(e bb.Entry, earlier bb.EntryID) bool {
	outdates := func(other bb.Entry) bool {
		return other.Kind == bb.KindToolResult && other.ID > e.ID && (has(e, TagFailed) || j.run(other.Tags[0]).isAction())
	}
	return e.ID > j.retried && !has(e, TagUnknown) && !has(e, TagNotStarted) &&
		!slices.ContainsFunc(j.results, func(other bb.Entry) bool { return other.ID <= earlier && outdates(other) }) &&
		!slices.ContainsFunc(j.asked, func(a asked) bool { return outdates(a.result) })
}

// RuleOnKey decides on a run that has no result to reuse. Its ruling is Run, Refuse or Ask.
func (j *Journal) RuleOnKey(c Call, key string) Ruling {
	r := j.run(key)
	doubt := "" // why it may have run
	switch {
	case c.Repeatable:
	case j.lease.Restored:
		doubt = protocol.AfterRestore
	case r.open():
		doubt = "it was started, and no result was saved"
	}
	switch {
	case doubt != "" && (r.decision.ID == 0 || r.open() && r.decision.ID < r.started.ID):
		return Ruling{Do: Ask, Key: key, MayHaveRun: doubt}
	case r.decision.ID != 0 && !r.approved:
		refusal := r.decision
		if doubt != "" {
			refusal.Tags = []string{TagUnknown}
		}
		return Ruling{Do: Refuse, Note: refusal}
	case c.Approve && !r.approved:
		return Ruling{Do: Ask, Key: key}
	}
	return Ruling{Do: Run, Key: key}
}

// Stuck reports whether a call has been made too often since the last call that made progress.
func (j *Journal) Stuck(c Call) bool {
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

// Record adds a call to those of this attempt. The result is zero if the call got none of
// its own. The answer is whatever the model was shown, and tells whether it learned anything.
func (j *Journal) Record(c Call, result bb.Entry, answer string) {
	news := true
	for _, a := range slices.Backward(j.asked) {
		if a.Call == c {
			news = a.answer != answer
			break
		}
	}
	acted := !c.Repeatable && result.Kind == bb.KindToolResult && succeeded(result)
	j.asked = append(j.asked, asked{c, result, answer, news || acted})
}

// Restart forgets the calls of this attempt, which then count among the earlier ones.
func (j *Journal) Restart() { j.asked = nil }
