package main

import (
	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var runColumns = columns[bb.Run]{
	[]string{"RUN", "BOARD", "TEAM", "STATE", "TASKS", "TOKENS", "REASON"},
	func(r bb.Run) []any {
		return []any{r.ID, r.Board, r.Team, r.State, r.Tasks, r.Usage.Tokens(), r.Reason}
	},
}

func (a *app) runs() *cobra.Command {
	return listCommand(a, "runs", "List runs and how they ended", runColumns, (*bb.Client).Runs)
}
