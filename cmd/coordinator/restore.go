package main

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (a *app) restore() *cobra.Command {
	var setAside bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a backup the board file",
		Long: `Verify a backup and make a copy of it the board file of --dir, for a single node.
No coordinator may be running there, and a board file that exists is never destroyed.`,
		Example: "  coordinator restore monday.db\n  coordinator restore --set-aside monday.db",
		Args:    cobra.MatchAll(someArgs("the backup to restore"), cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := cmp.Or(a.onlyHere(cmd), backupExists(args)); err != nil {
				return err
			}
			r := fileReport{File: a.boardFile()}
			if _, err := os.Lstat(r.File); err == nil && setAside {
				r.SetAside = r.File + time.Now().UTC().Format(".before-20060102-150405.000")
			}
			if r.Report, err = server.Restore(args[0], a.Dir, r.SetAside); err != nil {
				return err
			}
			if r.SetAside != "" {
				return a.print(r, "%s holds %s\nthe file that was there is now %s", r.File, r, r.SetAside)
			}
			return a.print(r, "%s holds %s", r.File, r)
		},
	}
	cmd.Flags().BoolVar(&setAside, "set-aside", false, "keep an existing board file beside the new one, under a dated name")
	return cmd
}

func (a *app) boardFile() string { return filepath.Join(a.Dir, wire.BoardFile) }

// onlyHere refuses --server. It lets NATS_URL pass, which a coordinator's own machine may set.
func (a *app) onlyHere(cmd *cobra.Command) error {
	if a.Server != "" {
		return bb.ErrInvalid.With("%s works on the file in --dir, so it takes no --server", cmd.Name())
	}
	return nil
}
