package main

import (
	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var callColumns = columns[bb.Call]{
	[]string{"CALL", "TASK", "ROLE", "PURPOSE", "STATE", "PROMPT", "REPLY", "BUDGET", "TOOK", "REASON"},
	func(c bb.Call) []any {
		return []any{c.ID, c.Task, c.Role, c.Purpose, c.State, c.Usage.PromptTokens, c.Usage.CompletionTokens, c.Budget, took(c.Started, c.Finished), c.Reason}
	},
}

func (a *app) calls() *cobra.Command {
	return listCommand(a, "calls", "List model calls", callColumns, (*bb.Client).Calls)
}
