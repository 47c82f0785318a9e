package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A fileReport is what the commands that check a whole file print.
type fileReport struct {
	File string `json:"file"`
	server.Report
	SetAside string `json:"set_aside,omitempty"`
}

func (r fileReport) String() string {
	return fmt.Sprintf("%s, %s, %s and %s in %s",
		cli.Count(r.Entries, "entry"), cli.Count(r.Runs, "run"), cli.Count(r.Tasks, "task"), cli.Count(r.Calls, "call"), byteSize(r.Bytes))
}

func byteSize(n int64) string {
	if n < 1<<20 {
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}

// backupExists holds that a backup which is named and missing is wrong usage, as any other path is.
func backupExists(args []string) error {
	for _, file := range args {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			return bb.ErrInvalid.With("there is no file %s", file)
		}
	}
	return nil
}

func (a *app) backup() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy every board to a new file, while work goes on",
		Long: `Copy one consistent state of every board to a new file, while work goes on. The
file appears only once it is whole and verified, and never in place of another.`,
		Example: "  coordinator backup monday.db\n  coordinator backup --server nats://TOKEN@host:4222 monday.db",
		Args:    cobra.MatchAll(someArgs("the file to write"), cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.read(cmd, func(ctx context.Context, board *bb.Client) (err error) {
				r := fileReport{File: args[0]}
				if r.Report, err = server.Backup(ctx, board, r.File); err != nil {
					return err
				}
				return a.print(r, "%s holds %s", r.File, r)
			})
		},
	}
}
