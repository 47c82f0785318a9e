package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) token() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke tokens with limits",
		Long: `Create, list and revoke tokens with limits. They open the HTTP API, chat, MCP over
HTTP and the inspector, and never NATS. The folder's own token may do everything.`,
		Example: "  coordinator token create app --can read,post --board support\n  coordinator token list\n  coordinator token revoke app",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	list := unfilteredList(a, "list", "List tokens, without their secrets", tokenColumns, (*bb.Client).Tokens)
	list.Example = "  coordinator token list"
	cmd.AddCommand(a.createToken(), list, a.revokeToken())
	for _, sub := range cmd.Commands() {
		sub.ValidArgsFunction = cobra.NoFileCompletions
	}
	return cmd
}

var tokenColumns = columns[bb.Token]{
	[]string{"TOKEN", "CAN", "BOARD", "SCOPE", "EXPIRES", "CREATED", "BY"},
	func(t bb.Token) []any {
		expires := formatTime(t.Expires)
		if expires != "" && t.Expires.Before(time.Now()) {
			expires += " (expired)"
		}
		return []any{t.Name, strings.ReplaceAll(joined(t.Can), " ", ","), t.Board, t.Scope, expires, formatTime(t.Created), t.Creator}
	},
}

func (a *app) createToken() *cobra.Command {
	var (
		t        bb.Token
		can      []string
		lifetime time.Duration
	)
	cmd := &cobra.Command{
		Use:   "create NAME --can RIGHTS",
		Short: "Make a token, and print it this once",
		Long: `Make a token, and print it this once: the board keeps only its hash. The rights are

  read    current entries that are open to every role, and runs, tasks and events
  post    chat, and post entries, which may wake an attached team
  reply   read and answer the inbox, and correct outputs
  work    lease tasks, see what they may, and finish them
  admin   all of those, and receipts, playbooks, pins, teams and tokens

--board and --scope bound every right, even admin.`,
		Example: "  coordinator token create app --can read,post --board support\n  coordinator token create ann --can read,reply --expires 30d",
		Args:    oneTokenName,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, right := range can {
				t.Can = append(t.Can, bb.Right(strings.TrimSpace(right)))
			}
			t.Name = args[0]
			if err := t.Validate(); err != nil {
				return err
			}
			return a.write(cmd, func(ctx context.Context, board *bb.Client) error {
				if lifetime > 0 {
					t.Expires = time.Now().Add(lifetime)
				}
				created, secret, err := board.CreateToken(ctx, t)
				if err != nil {
					return err
				}
				if !a.json {
					defer cli.Note("Keep it now: token %s cannot be shown again.", created.Name)
				}
				return a.print(struct {
					bb.Token
					Secret string `json:"token"`
				}{created, secret}, "%s", secret)
			})
		},
	}
	cmd.Flags().StringSliceVar(&can, "can", nil, "its `rights`, with commas: read, post, reply, work, admin")
	cmd.Flags().Var(boundFlag{&t.Board}, "board", "the only board that it reaches")
	cmd.Flags().Var(boundFlag{&t.Scope}, "scope", "the only scope that it reaches")
	cmd.Flags().Var(ageFlag{&lifetime}, "expires", "how long it lasts, as in 30d or 12h (default for ever)")
	requireFlags(cmd, "can")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("board", a.fromBoard(boardCandidates)))
	return cmd
}

func (a *app) revokeToken() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token, and its open requests, at once",
		Example: "  coordinator token revoke app",
		Args:    oneTokenName,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				t, err := board.RevokeToken(ctx, args[0])
				if err != nil {
					return err
				}
				return a.print(t, "revoked %s", t.Name)
			})
		},
	}
}

func oneTokenName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give the name of one token, such as app; there were %d arguments", len(args))
	}
	return nil
}
