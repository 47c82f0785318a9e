// Command agent works the tasks of a team. Start as many as you like.
package main

import (
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	_ "github.com/chilpan/chilpan/internal/lib/heapfloor" // fewer collections of a small heap
	"github.com/chilpan/chilpan/internal/surface/cli"
	"github.com/chilpan/chilpan/internal/surface/observe"
)

func main() {
	var (
		common  cli.Flags
		name    string
		options agent.Options
	)
	cmd := &cobra.Command{
		Use:   "agent --team T",
		Short: "Work the tasks of a team",
		Long: `Work the tasks of a team. An agent keeps no state, so start as many as you like.
It waits for a coordinator and outlives its restarts.`,
		Example: "  agent --team research\n  agent --team team.yaml --role researcher --slots 16",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Slots < 1 {
				return bb.ErrInvalid.With("--slots must be at least 1")
			}
			t, err := team.Load(name)
			if err != nil {
				return err
			}
			if options.Logger, err = common.Logger(os.Stderr, zap.InfoLevel); err != nil {
				return err
			}
			registry := observe.NewRegistry()
			options.Metrics = registry
			worker, err := agent.New(t, options)
			if err != nil {
				return err
			}
			board, err := bb.NewClient(common.Client(math.MaxInt64))
			if err != nil {
				return err
			}
			defer board.Close()
			stop, err := common.ServeMetrics(registry, board, options.Logger)
			if err != nil {
				return err
			}
			defer stop()
			return worker.Work(cmd.Context(), board, 0)
		},
	}
	common.Bind(cmd)
	common.BindMetrics(cmd)
	cmd.Flags().StringVar(&name, "team", "", "a team file, or the name of a built-in team")
	cmd.Flags().StringSliceVar(&options.Roles, "role", nil, "hold only this role; may be repeated")
	cmd.Flags().IntVar(&options.Slots, "slots", 8, "tasks to work at once")
	cmd.Flags().DurationVar(&options.Drain, "drain", 5*time.Second, "how long tasks may go on after an interrupt, before they are handed back")
	cmd.Flags().BoolVar(&common.JSONLogs, "json", false, "log in JSON, one object a line")
	cobra.CheckErr(cmd.MarkFlagRequired("team"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("team", cli.CompleteTeams))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("role", cli.CompleteRoles))
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	os.Exit(cli.Main(cmd))
}
