// Command tool gives a model a Go function to call. Run it in this folder, with
// OPENAI_API_KEY or OPENAI_BASE_URL set.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/roles"
)

var prices = map[string]string{"KB-7": "49 euros", "MS-2": "19 euros"}

func price(_ context.Context, call roles.ToolCall) (string, error) {
	var in struct{ SKU string }
	if err := json.Unmarshal(call.Arguments, &in); err != nil {
		return "", err
	}
	if prices[in.SKU] == "" {
		return "", fmt.Errorf("there is no product %s", in.SKU)
	}
	return prices[in.SKU], nil
}

func main() {
	if err := ask(context.Background(), "What does the KB-7 cost?"); err != nil {
		log.Fatal(err)
	}
}

func ask(ctx context.Context, question string) error {
	team, err := roles.Load("team.yaml")
	if err != nil {
		return err
	}
	agent, err := roles.NewAgent(team, roles.AgentOptions{Tools: map[string]roles.ToolFunc{"price": price}})
	if err != nil {
		return err
	}
	board, err := server.Join(server.Options{})
	if err != nil {
		return err
	}
	defer board.Close()

	run, err := agent.Run(ctx, board.Client, blackboard.Entry{Text: question})
	if err != nil {
		return err
	}
	if run.State != blackboard.RunDone {
		return fmt.Errorf("the run is %s: %s", run.State, run.Reason)
	}
	answer, err := board.Entry(ctx, run.Result)
	fmt.Println(answer.Text)
	return err
}
