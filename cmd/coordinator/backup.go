package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A fileReport is what backup, restore and verify print.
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

// checkFilesExist reports a missing file as wrong usage, as other commands do.
func checkFilesExist(args []string) error {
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
			if a.lacksBoard() {
				return a.errNoBoard()
			}
			r := fileReport{File: args[0]}
			err := error(bb.ErrLocked)
			if a.ServerURL() == "" {
				r.Report, err = server.BackupClosed(a.Dir, r.File)
			}
			if errors.Is(err, bb.ErrLocked) {
				err = a.read(cmd, func(ctx context.Context, board *bb.Client) (err error) {
					r.Report, err = server.Backup(ctx, board, r.File)
					return err
				})
			}
			if err != nil {
				return err
			}
			return a.print(r, "%s holds %s", r.File, r)
		},
	}
}

func (a *app) restore() *cobra.Command {
	var setAside, salvage, revive bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a backup the board file",
		Long: `Verify a backup and make a copy of it the board file of --dir, for a single node.
No coordinator may be running there, and a board file that exists is never destroyed.

A run that was unfinished in the backup may have gone further since. So it asks in the
inbox before each action: a call of a tool that is not repeatable.

With --salvage and no FILE, it goes on from a board file that has a damaged header.`,
		Example: "  coordinator restore monday.db\n  coordinator restore --set-aside monday.db",
		Args: func(cmd *cobra.Command, args []string) error {
			if salvage && len(args) > 0 {
				return bb.ErrInvalid.With("--salvage works on the board file of --dir, so it takes no FILE")
			} else if salvage {
				return nil
			}
			return cobra.MatchAll(someArgs("the backup to restore"), cobra.MaximumNArgs(1))(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := cmp.Or(a.rejectServerFlag(cmd), checkFilesExist(args)); err != nil {
				return err
			}
			if salvage && a.lacksFile() {
				return a.errNoBoard()
			}
			r := fileReport{File: a.boardFile()}
			if _, err := os.Lstat(r.File); err == nil && (setAside || salvage) {
				r.SetAside = r.File + time.Now().UTC().Format(".before-20060102-150405.000")
			}
			restore := server.Restore
			if revive {
				restore = server.Revive
			}
			if r.Report, err = restore(strings.Join(args, ""), a.Dir, r.SetAside); err != nil {
				return err
			}
			text := fmt.Sprintf("%s holds %s", r.File, r)
			if r.SetAside != "" {
				text += "\nthe file that was there is now " + r.SetAside
			}
			if err = a.print(r, "%s", text); r.Runs > 0 {
				cli.Note("Any run that was unfinished may have gone further since the backup, so once it goes on, each of its actions will ask first.")
			}
			if r.UndoneErasures > 0 {
				cli.Note("The backup is older than %s. What they took is back, so erase it again.", cli.Count(r.UndoneErasures, "erasure"))
			}
			if r.UncheckedErasures && !salvage {
				cli.Note("There was no sound board file to compare with. If you erased anything after the backup, it is back, so erase it again.")
			}
			if salvage {
				cli.Note("The last write before the damage may be missing. See how far the board goes with: coordinator ls")
			}
			if len(r.UncheckedTokens) > 0 {
				cli.Note("These tokens work again, even if they were revoked after the backup: %s. End one with: coordinator token revoke NAME", strings.Join(r.UncheckedTokens, ", "))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&revive, "revive", false, "restore even if that brings back erased data, or tokens that may have been revoked")
	cmd.Flags().BoolVar(&salvage, "salvage", false, "go on from the board file's sound header, which may lose its last write")
	cmd.Flags().BoolVar(&setAside, "set-aside", false, "keep an existing board file beside the new one, under a dated name")
	return cmd
}

// rejectServerFlag is for commands that work on the local file. It ignores NATS_URL,
// which may well be set on the coordinator's own machine.
func (a *app) rejectServerFlag(cmd *cobra.Command) error {
	if a.Server != "" {
		return bb.ErrInvalid.With("%s works on the file in --dir, so it takes no --server", cmd.Name())
	}
	return nil
}

const wayBack = "To go back to a sound backup, stop any coordinator and run: coordinator restore --set-aside FILE"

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
			if err := checkFilesExist(args); err != nil {
				return err
			}
			if len(args) == 0 && a.lacksBoard() {
				return a.errNoBoard()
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
					r.Report, err = server.VerifyLive(ctx, board)
					return err
				})
			}
			switch {
			case err != nil:
				return err
			case len(r.Problems) > 0:
				return cmp.Or(a.print(r, "%s is damaged:\n%s\n%s", r.File, strings.Join(r.Problems, "\n"), wayBack), error(cli.Failed))
			}
			if r.Format == 1 {
				cli.Note("This file has format 1, which has no checksums, so an altered text would pass.")
			}
			return a.print(r, "%s is sound: %s", r.File, r)
		},
	}
}

func (a *app) compact() *cobra.Command {
	return &cobra.Command{
		Use:   "compact",
		Short: "Give the board file's free space back to the disk",
		Long: `Give the board file's free space back to the disk. No coordinator may be running,
and the disk needs room for a second copy of what is in use.`,
		Example: "  coordinator prune --older-than 30d && coordinator compact",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.rejectServerFlag(cmd); err != nil {
				return err
			}
			if a.lacksFile() {
				return a.errNoBoard()
			}
			before, after, err := server.Compact(a.Dir)
			if err != nil {
				return err
			}
			sizes := map[string]any{"file": a.boardFile(), "before": before, "after": after, "saved": before - after}
			return a.print(sizes, "saved %s: %s went from %s to %s", byteSize(before-after), a.boardFile(), byteSize(before), byteSize(after))
		},
	}
}
