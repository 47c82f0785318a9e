// Command coordinator runs goals, serves the board, and reads and writes it.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/chilpan/chilpan/internal/surface/cli"
)

func main() { os.Exit(cli.Main(commands())) }

func commands() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:   "coordinator",
		Short: "Run a team of agents around one durable board",
		Long: `Run a team of agents around one durable board.

Each command connects to the coordinator that is running in --dir, and if there
is none, is the coordinator itself for as long as it runs.`,
		Example: `  coordinator run --docs docs "What happens when an agent crashes?"`,
	}
	a.Bind(root)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, one object a line")

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run", a.run(), a.serve(), a.ui(), a.mcp(), a.attach(), a.cancel())
	group("People", a.inbox(), a.reply(), a.retry())
	group("Teams", a.initTeam(), a.check())
	group("Write", a.post(), a.importFiles(), a.retract())
	group("Read", a.ls(), a.show(), a.export(), a.search(), a.watch(), a.view(), a.eval())
	group("Explain", a.trace(), a.why(), a.doctor(), a.replay())
	group("List", a.boards(), a.runs(), a.tasks(), a.calls(), a.agents())
	group("Upkeep", a.backup(), a.restore(), a.verify(), a.prune(), a.compact())
	a.complete(root)
	return root
}
