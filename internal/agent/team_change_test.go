//go:build unix

package agent_test

import (
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// edited returns the team with text replaced in its file, given in pairs.
func (w *world) edited(pairs ...string) *team.Team {
	w.Helper()
	t, err := team.Parse(w.team.Dir+"/team.yaml", []byte(strings.NewReplacer(pairs...).Replace(w.file)))
	w.must(err)
	return t
}

// deploy replaces the agents with one of the given team.
func (w *world) deploy(t *team.Team) {
	w.stop()
	w.team = t
	w.addAgent(agent.Options{})
}

// wantBreaks requires that a team breaks the open runs in so many ways as there are phrases.
func (w *world) wantBreaks(t *team.Team, phrases ...string) {
	w.Helper()
	breaks, err := runs.Breaks(w.ctx, w.board.Client, t)
	if w.must(err); len(breaks) != len(phrases) {
		w.Fatalf("the breaks are %+v, want %q", breaks, phrases)
	}
	for i, b := range breaks {
		w.wantIn("the break", b.Message, phrases[i])
	}
}

// wantFailure replies under an edited team, and requires that the run fails for the given reason.
// It then puts the old team back, and retries.
func (w *world) wantFailure(edited *team.Team, r bb.Reply, why string, thenWant bb.RunState) {
	w.Helper()
	old, ask := w.team, w.inbox(1)[0]
	w.deploy(edited)
	w.reply(ask, r, bb.RunFailed)
	run, err := w.board.Run(w.ctx, ask.Run)
	w.must(err)
	w.wantIn("the reason", run.Reason, why, "coordinator retry", "coordinator rerun")
	w.deploy(old)
	w.retry(ask, thenWant)
}

const usesAct = "tools: [act], writes: {kind: answer}"

var renameAct = []string{"  act:", "  do:", "[act]", "[do]"}

func TestAnApprovedCallOutlastsAnEditThatBreaksIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit []string
		why  string
	}{
		"the tool is renamed":          {renameAct, "call of act, but role solo has no tool act"},
		"the role has other tools":     {[]string{"[act]", "[board]"}, "has no tool act"},
		"the role has none":            {[]string{"tools: [act], ", ""}, "has no tool act"},
		"the role is a command":        {[]string{"task: Answer the goal., tools: [act]", "command: [echo, done]"}, "has no tool act"},
		"an argument is renamed":       {[]string{"n: {type", "count: {type"}, `must not have "n"`},
		"an argument has another type": {[]string{"type: number", "type: boolean"}, "input has changed"},
		"the role writes another kind": {[]string{"answer", "receipt"}, "role solo now writes receipt, not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.tool("echo paid", "approve: true")+solo(usesAct), inTurn(asks("act", `{"n":1}`), finished))
			w.run("Pay.", bb.RunWaiting)
			w.wantBreaks(w.edited(c.edit...), c.why)
			w.wantFailure(w.edited(c.edit...), yes, c.why, bb.RunDone)
			l.wantRuns(w, `{"n":1}`)
			w.wantCalls("task:done task:done")
		})
	}
}

func TestAHarmlessEditLetsAnApprovedCallRun(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo paid", "approve: true")+solo(usesAct), inTurn(asks("act", `{"n":1}`), finished))
	w.run("Pay.", bb.RunWaiting)
	edited := w.edited("Answer the goal.", "Be brief.", "q: {type", "note: {type", "[act]", "[act, board]")
	w.wantBreaks(edited)
	w.deploy(edited)
	w.reply(w.inbox(1)[0], yes, bb.RunDone)
	l.wantRuns(w, `{"n":1}`)
}

func TestARefusedCallNeedsItsToolNoLonger(t *testing.T) {
	w := newWorld(t, newLedger(t).tool("echo paid", "approve: true")+solo(usesAct), inTurn(asks("act", `{}`), finished))
	w.run("Pay.", bb.RunWaiting)
	w.wantBreaks(w.edited(renameAct...), "pending call of act")
	w.deploy(w.edited(renameAct...))
	w.reply(w.inbox(1)[0], no, bb.RunDone)
}

func TestACallOfUnknownOutcomeOutlastsARenameOfItsTool(t *testing.T) {
	t.Parallel()
	for state, c := range map[string]struct {
		reply bb.Reply
		runs  []string
	}{
		"approved":  {yes, []string{`{}`, `{}`}},
		"completed": {bb.Reply{Text: "Paid as R-1."}, []string{`{}`}}, // or the model would make it again, by its new name
	} {
		t.Run(state, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.tool(`[ $(wc -l <"$0") = 1 ] && exit 143; echo paid`, "")+solo(usesAct), inTurn(asks("act", `{}`), finished))
			w.run("Pay.", bb.RunWaiting)
			w.wantBreaks(w.edited(renameAct...), "unconfirmed call of act")
			w.wantFailure(w.edited(renameAct...), c.reply, state+" call of act", bb.RunDone)
			l.wantRuns(w, c.runs...)
		})
	}
}

func TestEditsToAServerWhoseCallWaits(t *testing.T) {
	plain := `act: {command: [echo, paid], input: {type: object}, approve: true}`
	w := newWorld(t, "tools: {srv: {"+overStdio()+", approve: true}, "+plain+"}\n"+solo("tools: [srv, act], writes: {kind: answer}"),
		func(r llmtest.Request) llmtest.Reply {
			if len(resultsIn(r)) > 0 {
				return finished
			}
			return asks("act", `{}`, "say_back", `{"q":"hello"}`)
		})
	w.run("Say it.", bb.RunWaiting)
	w.wantBreaks(w.edited("act: {", "do: {", "act]", "do]"), "has no tool act")
	w.reply(w.inbox(1)[0], yes, bb.RunWaiting)

	w.wantBreaks(w.edited("Answer the goal.", "Be brief."))
	w.wantBreaks(w.edited("srv: {", "srv: {only: [say.back], "))
	w.wantBreaks(w.edited("srv: {", "srv: {only: [client], "), "has no tool say_back")
	w.wantBreaks(w.edited("[srv, act]", "[act]"), "has no tool say_back")
	w.wantBreaks(w.edited("act: {", "do: {", "act]", "do]"), "completed call of act")
	w.wantFailure(w.edited("srv", "server"), yes, "say_back now belongs to another", bb.RunDone)
}

func TestEditsToRolesThatARunStillNeeds(t *testing.T) {
	w := newWorld(t, `roles:
  first: {when: {kind: goal}, task: Draft., writes: {kind: draft}}
  editor: {when: {kind: draft}, engine: person, writes: {kind: edit}}
  second: {when: {kind: edit}, task: Polish., writes: {kind: copy}}
  third: {when: {kind: copy}, task: Print., writes: {kind: page}}
  joiner: {when: {kind: goal, gather: page}, task: Bind., writes: {kind: book}}
`, says("Done."))
	w.run("Write.", bb.RunWaiting)
	w.wantBreaks(w.edited("first:", "drafter:", "editor:", "reviewer:", "Polish.", "Shine."))
	w.wantBreaks(w.edited("name: test", "name: other", "third:", "printer:"))
	w.wantBreaks(w.edited("third:", "printer:", "joiner:", "binder:"), "may lead to work for third, but role third is gone", "t2 is open for joiner")
	w.wantBreaks(w.edited("task: Polish.", "engine: person"), "role second is now a person's")
	w.wantBreaks(w.edited("task: Polish.", "engine: external"), "role second is now external")
	w.wantBreaks(w.edited("copy", "proof"), "role second now writes proof, not copy")
}
