package roles_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/roles"
)

// One function fans a goal out, and another gathers what came of it.
func Example() {
	const teamFile = `
name: count
result: answer
roles:
  splitter: {when: {kind: goal}, engine: external, writes: {kind: word}}
  counter: {when: {kind: goal, gather: [word]}, engine: external, writes: {kind: answer}}`

	funcs := map[string]roles.Func{
		"splitter": func(_ context.Context, w *roles.Work) (words []bb.Entry, _ error) {
			for word := range strings.FieldsSeq(w.Entry.Text) {
				words = append(words, bb.Entry{Text: word})
			}
			return words, nil
		},
		"counter": func(ctx context.Context, w *roles.Work) ([]bb.Entry, error) {
			words, err := w.Inputs(ctx)
			return []bb.Entry{{Text: fmt.Sprint(len(words), " words")}}, err
		},
	}

	ctx, dir := context.Background(), must(os.MkdirTemp("", "chilpan"))
	defer os.RemoveAll(dir)
	board := must(server.Join(server.Options{Dir: dir}))
	defer board.Close()

	team := must(roles.Parse("team.yaml", []byte(teamFile)))
	agent := must(roles.NewAgent(team, roles.AgentOptions{Funcs: funcs}))
	run := must(agent.Run(ctx, board.Client, bb.Entry{Text: "one board, many agents"}))
	fmt.Println(run.State, "-", must(board.Entry(ctx, run.Result)).Text)
	// Output: done - 4 words
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
