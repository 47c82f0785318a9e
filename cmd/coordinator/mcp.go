package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/mcpserver"
)

func (a *app) mcp() *cobra.Command {
	var o mcpserver.Options
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the board to a coding assistant, over MCP",
		Long: `Offer the board to a coding assistant, over MCP on standard input and output.
The assistant's editor starts it. All that share a --dir share one memory and
one queue. For streamable HTTP, see serve --http.`,
		Example: "  coordinator mcp --dir /home/me/project/.chilpan\n  coordinator mcp --board billing --team team.yaml --budget 2000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Logger, err = a.Logger(os.Stderr, zap.WarnLevel); err != nil {
				return err
			}
			// Or a reply to an editor that has crashed would kill us, with its tasks still leased.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			o.Version = cmd.Root().Version
			return a.connect(cmd.Context(), o.Logger, httpPatience, func(ctx context.Context, board *bb.Client) error {
				s, err := mcpserver.New(ctx, board, o)
				if err != nil {
					return err
				}
				defer s.Close()
				return s.ServeStdio()
			})
		},
	}
	mcpFlags(cmd, &o, "", defaultSlots)
	return cmd
}

func mcpFlags(cmd *cobra.Command, o *mcpserver.Options, prefix string, slots int) {
	flags := cmd.Flags()
	flags.StringVar(&o.Board, prefix+"board", "shared", "the board of tool calls that name none")
	flags.StringVar(&o.Scope, prefix+"scope", "", "tools write in this scope, and see no other")
	flags.StringArrayVar(&o.Teams, prefix+"team", nil, "a team `file` that tools may run and lease from; may be repeated")
	flags.IntVar(&o.Budget, prefix+"budget", 4000, "the most tokens in a tool's reply")
	flags.DurationVar(&o.Hold, prefix+"hold", time.Hour, "how long a silent assistant keeps a task")
	flags.IntVar(&o.Slots, prefix+"slots", slots, "tasks of a tool's run to work at once; 0 leaves them to agents")
}
