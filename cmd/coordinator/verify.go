package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) verify() *cobra.Command {
	return &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check the board file or a backup for damage",
		Long: `Check every page, record, index, link and count of the board file, or of FILE.
It names each problem and exits 1 if there is any. While a coordinator runs, it
checks a copy in the folder for temporary files.`,
		Example: "  coordinator verify\n  coordinator verify monday.db",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := backupExists(args); err != nil {
				return err
			}
			if len(args) == 0 && a.empty() {
				return a.noBoard()
			}
			r := fileReport{File: cmp.Or(strings.Join(args, ""), a.boardFile())}
			live := len(args) == 0 && a.ServerURL() != ""
			if !live {
				r.Report, err = server.Verify(r.File)
				live = errors.Is(err, bb.ErrLocked) && r.File == a.boardFile()
			}
			if live {
				r.File = "the live board"
				err = a.read(cmd, func(ctx context.Context, board *bb.Client) (err error) {
					r.Report, err = verifyCopy(ctx, board)
					return err
				})
			}
			switch {
			case err != nil:
				return err
			case len(r.Problems) > 0:
				return cmp.Or(a.print(r, "%s is damaged:\n%s", r.File, strings.Join(r.Problems, "\n")), error(cli.Failed))
			}
			return a.print(r, "%s is sound: %s", r.File, r)
		},
	}
}

// verifyCopy checks a live board. bbolt's own check is not safe beside a writer.
func verifyCopy(ctx context.Context, board *bb.Client) (server.Report, error) {
	file, err := os.CreateTemp("", "chilpan-verify-*.db")
	if err != nil {
		return server.Report{}, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(board.Backup(ctx, file), file.Close()); err != nil {
		return server.Report{}, err
	}
	return server.Verify(file.Name())
}
