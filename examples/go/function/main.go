// Command function runs a goal through a team whose one role is a Go function.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/roles"
)

const teamFile = `
name: shout
result: answer
roles:
  crier: {when: {kind: goal}, engine: external, writes: {kind: answer}}`

func shout(_ context.Context, w *roles.Work) ([]blackboard.Entry, error) {
	return []blackboard.Entry{{Text: strings.ToUpper(w.Entry.Text)}}, nil
}

func main() {
	ctx := context.Background()
	board := must(server.Join(server.Options{})) // the coordinator of ./.chilpan, unless one is running
	defer board.Close()

	team := must(roles.Parse("team.yaml", []byte(teamFile)))
	agent := must(roles.NewAgent(team, roles.AgentOptions{Funcs: map[string]roles.Func{"crier": shout}}))
	run := must(agent.Run(ctx, board.Client, blackboard.Entry{Text: "hello, board"}))
	if run.State != blackboard.RunDone {
		log.Panicf("the run is %s: %s", run.State, run.Reason)
	}
	fmt.Println(must(board.Entry(ctx, run.Result)).Text)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
