package roles_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/roles"
)

func newBoard(t *testing.T) *bb.Client {
	member := must(server.Join(server.Options{Dir: t.TempDir()}))
	t.Cleanup(func() { must(0, member.Close()) })
	return member.Client
}

// sayer is a team whose one role answers with a word of its file.
func sayer(role, word string) *roles.Team {
	const file = "name: sayer\nresult: answer\nroles:\n  %s: {when: {kind: goal}, engine: quote, task: '%s {{goal}}', writes: {kind: answer}}"
	return must(roles.Parse("team.yaml", fmt.Appendf(nil, file, role, word)))
}

func TestRunsOfOneAgentAreAllKeptForIt(t *testing.T) {
	board := newBoard(t)
	var others, runs sync.WaitGroup
	defer others.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	old := must(roles.NewAgent(sayer("sayer", "old"), roles.AgentOptions{}))
	others.Go(func() { must(0, old.Work(ctx, board)) })
	edited := sayer("sayer", "new")
	must(board.Wait(ctx, must(board.Start(ctx, edited.Rules(), bb.Entry{Kind: bb.KindGoal, Text: "Go."})).ID)) // now old takes what it may

	agent := must(roles.NewAgent(edited, roles.AgentOptions{}))
	for range 4 {
		runs.Go(func() {
			for range 5 {
				run := must(agent.Run(ctx, board, bb.Entry{Text: "Go."}))
				if answer := must(board.Entry(ctx, run.Result)).Text; answer[:3] != "new" {
					t.Errorf("run %s was answered with %q", run.ID, answer)
				}
			}
		})
	}
	runs.Wait()
}

func TestBreaksNamesTheRunThatNeedsARenamedRole(t *testing.T) {
	ctx, board := t.Context(), newBoard(t)
	run := must(board.Start(ctx, sayer("sayer", "old").Rules(), bb.Entry{Kind: bb.KindGoal, Text: "Go."}))
	if breaks := must(sayer("sayer", "new").Breaks(ctx, board)); breaks != nil {
		t.Errorf("a new prompt breaks %+v", breaks)
	}
	if breaks := must(sayer("speaker", "old").Breaks(ctx, board)); len(breaks) != 1 || breaks[0].Run != run.ID || breaks[0].Role != "sayer" {
		t.Errorf("a new name breaks %+v", breaks)
	}
}
