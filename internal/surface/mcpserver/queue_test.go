package mcpserver

import (
	"testing"
	"time"
)

const leaseName = `Lease (t\d+\.\d+)`

func TestWorkPassesThroughTheQueue(t *testing.T) {
	board := newBoard(t)
	a, b := newAssistant(t, board, Options{}), newAssistant(t, board, Options{})
	b.says("lease", nil, "No task is ready")
	a.says("post", args{"text": "The parser lives in parse.go."}, "e1")
	a.says("run", args{"team": "queue", "goal": "Fix the parser."}, "Run e2 .* queued until .* follow with run e2")

	lease := b.says("lease", nil, leaseName+` .*Do what the goal asks.*^SOURCE: \[e2\].*Fix the parser.*^SOURCE: \[e1\]`)
	a.says("lease", nil, "No task is ready")
	a.refuses("complete", args{"lease": lease, "text": "Mine."}, "you hold no lease")
	b.says("lease", args{"lease": lease}, "Fix the parser")
	b.says("complete", args{"lease": lease, "outcome": released}, "t1 is ready")

	lease = a.says("lease", nil, leaseName)
	a.refuses("complete", args{"lease": lease, "outcome": failed}, "give the reason")
	a.says("complete", args{"lease": lease, "outcome": failed, "text": "No compiler."}, "t1 is retrying")

	lease = b.says("lease", args{"wait": maxWait}, leaseName+".*earlier attempt ended with: No compiler")
	b.refuses("complete", args{"lease": lease}, "still yours.*text is empty")
	b.refuses("complete", args{"lease": lease, "entries": []args{}}, "still yours.*text is empty")
	b.refuses("complete", args{"lease": lease, "entries": []args{{"text": "One."}, {"text": "Two."}}}, "still yours.*one result")
	b.says("complete", args{"lease": lease, "text": "Fixed 【e1】.", "entries": []args{}}, "t1 is done. Run e2 is done. Stored: e3")
	a.says("follow", args{"run": "e2"}, `is done.*"cites":\["e1"\].*^> Fixed \[e1\]`)
}

func TestASilentAssistantLosesItsTask(t *testing.T) {
	board := newBoard(t)
	silent, next := newAssistant(t, board, Options{Hold: time.Second}), newAssistant(t, board, Options{})
	silent.says("run", args{"team": "queue", "goal": "Fix it."}, "e1")
	lease := silent.says("lease", nil, leaseName)
	next.says("lease", args{"wait": maxWait}, `Lease t1\.2`)
	silent.refuses("complete", args{"lease": lease, "text": "Late."}, "time ran out")
	if task := must(board.Task(t.Context(), 1)); task.Attempts != 1 {
		t.Errorf("the task is at attempt %d, want 1", task.Attempts)
	}

	silent.says("follow", args{"run": "e1", "cancel": true}, "is cancelled")
	next.refuses("complete", args{"lease": "t1.2", "text": "Done."}, "post what you found")
}

func TestAssistantsAreHeldToTheRolesWrites(t *testing.T) {
	a := newAssistant(t, newBoard(t), Options{Teams: teamFile(t, `
name: audit
result: answer
roles:
  finder:
    when: {kind: goal}
    engine: external
    writes: {kind: finding, many: 2, schema: {type: object, required: [line], properties: {file: {pattern: "^(?!/)"}}}}
  joiner:
    when: {kind: goal, gather: finding}
    engine: quote
    sees: {kinds: []}
    writes: {kind: answer}
`)})
	a.says("run", args{"team": "audit", "goal": "Find faults."}, "e1")
	a.refuses("lease", args{"role": "joiner"}, "engine: external")
	lease := a.says("lease", args{"team": "audit"}, leaseName+`.*at most 2.*"required":\["line"\]`)
	a.refuses("complete", args{"lease": lease, "text": "A leak.", "data": args{}}, "still yours.*line")
	a.refuses("complete", args{"lease": lease, "text": "A leak.", "data": args{"line": 1, "file": "/a"}}, "still yours.*file must match")
	found := []args{{"text": "A leak.", "data": args{"line": 1}}, {"text": "A race.", "data": args{"line": 2}}}
	a.says("complete", args{"lease": lease, "entries": found}, "Stored: e2 e3")
	a.says("follow", args{"run": "e1", "wait": maxWait}, "is done.*A leak.*A race")
}

func TestABuiltInTeamDrawsOnNotes(t *testing.T) {
	a := newAssistant(t, newBoard(t), Options{})
	a.says("post", args{"text": "Deploys are on Friday."}, "e1")
	a.says("run", args{"team": "quotes", "goal": "When are deploys?", "wait": maxWait}, "is done.*Deploys are on Friday")
}

func TestARunThatNobodyWorksNamesItsTeam(t *testing.T) {
	a := newAssistant(t, newBoard(t), Options{Slots: noSlots})
	a.says("run", args{"team": "quotes", "goal": "When are deploys?", "wait": 1}, "agent --team quotes")
}
