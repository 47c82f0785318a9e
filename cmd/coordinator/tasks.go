package main

import (
	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var taskColumns = columns[bb.Task]{
	[]string{"TASK", "RUN", "ROLE", "ON", "STATE", "TRIES", "TOOK", "OUTCOME"},
	func(t bb.Task) []any {
		return []any{t.ID, t.Run, t.Role, t.Entry, t.State, t.Attempts, took(t.Started, t.Finished), t.Reason + joined(t.Outputs)}
	},
}

func (a *app) tasks() *cobra.Command {
	return listCommand(a, "tasks", "List tasks", taskColumns, (*bb.Client).Tasks)
}
