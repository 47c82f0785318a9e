package journal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A task has notes, and tools that always end in the same way for the same key.
type task struct {
	notes []bb.Entry
	runs  []string // each call that ran, with its key
	last  Ruling   // on the latest call
}

// attempt asks for the calls, and returns the id of the result that each was answered with,
// up to any that needs a person.
func (t *task) attempt(calls []Call) (answers []bb.EntryID) {
	j := New(protocol.Lease{}, protocol.Material{Journal: t.notes})
	note := func(e bb.Entry) bb.Entry {
		e.ID = bb.EntryID(len(t.notes) + 1)
		t.notes = append(t.notes, e)
		j.Add(e)
		return e
	}
	earlier := j.Newest()
	for _, c := range calls {
		ruling := j.Rule(c, earlier)
		switch t.last = ruling; ruling.Do {
		case Run:
			started := bb.Entry{Kind: bb.KindToolCall, Text: c.Tool, Data: []byte(c.Arguments), Tags: []string{ruling.Key}}
			if c.Repeatable {
				started.Tags = append(started.Tags, protocol.TagRepeatable)
			}
			note(started)
			result := bb.Entry{Kind: bb.KindToolResult, Text: ruling.Key, Tags: []string{ruling.Key}}
			if c.Tool == "flaky" && ruling.Key[0] < '8' {
				result.Tags = append(result.Tags, protocol.TagFailed)
			}
			ruling.Note, t.runs = note(result), append(t.runs, fmt.Sprint(c, ruling.Key))
			fallthrough
		case Reuse, Repeat:
			j.Record(c, ruling, ruling.Note.Text)
		case Ask:
			return answers
		}
		answers = append(answers, ruling.Note.ID)
	}
	return answers
}

func someCalls(random *rand.Rand, tools ...string) []Call {
	calls := make([]Call, 1+random.IntN(12))
	for i := range calls {
		tool := tools[random.IntN(len(tools))]
		calls[i] = Call{Tool: tool, Name: tool, Arguments: fmt.Sprint(random.IntN(2)), Repeatable: tool == "look"}
	}
	return calls
}

func TestAModelThatStartsOverAfterACrashRunsTheSameActionsOrWaits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		calls := someCalls(random, "pay", "lamp")
		var calm, crashed task
		calm.attempt(calls)
		crashAt := random.IntN(len(calls) + 1)
		crashed.attempt(calls[:crashAt])
		if len(crashed.attempt(calls)) < len(calls) {
			calm.runs = calm.runs[:len(crashed.runs)]
		}
		if !slices.Equal(crashed.runs, calm.runs) {
			t.Fatalf("%v with a crash after %d\nran %v\nwant %v", calls, crashAt, crashed.runs, calm.runs)
		}
	}
}

func TestAModelCanAlwaysGetALampIntoTheStateItWants(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 4000 {
		var lamp task
		before, calls := someCalls(random, "lamp", "look"), someCalls(random, "lamp")
		lamp.attempt(before)
		if len(lamp.attempt(calls)) < len(calls) || lamp.last.Do == Stop {
			continue
		}
		var state string
		for _, e := range lamp.notes {
			if e.Kind == bb.KindToolCall && e.Text == "lamp" {
				state = string(e.Data)
			}
		}
		if state != calls[len(calls)-1].Arguments && !lamp.last.MayInsist {
			t.Fatalf("%v, then %v: the lamp is %s, and the model is not told", before, calls, state)
		}
	}
}

func TestNoKeyRunsTwiceAndALaterAttemptsFirstCallRepeatsNoAction(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var worked task
		for range 3 {
			calls, before := someCalls(random, "pay", "flaky", "look"), bb.EntryID(len(worked.notes))
			completed := func(c Call) bool {
				return slices.ContainsFunc(worked.notes[:before], func(e bb.Entry) bool {
					return e.Kind == bb.KindToolCall && e.Text == c.Tool && string(e.Data) == c.Arguments && succeeded(worked.notes[e.ID])
				})
			}
			for i, answer := range worked.attempt(calls) {
				if c := calls[i]; !c.Repeatable && slices.Index(calls, c) == i && completed(c) && answer > before {
					t.Fatalf("call %d of %v ran again, after %v", i, calls, worked.notes[:before])
				}
			}
		}
		if len(slices.Compact(slices.Sorted(slices.Values(worked.runs)))) != len(worked.runs) {
			t.Fatalf("a key ran twice: %v", worked.runs)
		}
	}
}

func TestAnActionWithNoResultOutdatesWhatWasRead(t *testing.T) {
	look := Call{Tool: "look", Repeatable: true}
	var killed task
	killed.attempt([]Call{look, {Tool: "edit"}})
	killed.notes = killed.notes[:3]
	if killed.attempt([]Call{look}); killed.last.Do != Run {
		t.Errorf("the ruling is %+v, want a new run", killed.last)
	}
}

func TestAReusedActionThatACrashCutShortIsReusedAgain(t *testing.T) {
	pay := Call{Tool: "pay", Name: "pay", Arguments: "{}"}
	lease := protocol.Lease{Precedent: &protocol.Precedent{
		Results: []protocol.SavedResult{{Tool: "pay", Arguments: []byte("{}"), Entry: 3}},
		Acted:   []protocol.Acted{{Tool: "pay", Run: 1, Call: 2}},
	}}
	j := New(lease, protocol.Material{})
	key := j.Rule(pay, 0).Key
	j.Add(bb.Entry{ID: 5, Kind: bb.KindToolCall, Text: "pay", Data: []byte("{}"), Tags: []string{key, protocol.TagReused}})
	if ruling := j.Rule(pay, 5); ruling.Do != Run || j.Saved(pay) != 3 || j.OpenActions() != nil || j.Failures() != nil {
		t.Errorf("the ruling is %+v with the result %s; open: %v; failures: %v", ruling, j.Saved(pay), j.OpenActions(), j.Failures())
	}
}
