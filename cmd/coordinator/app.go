package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/wire"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// An app holds the flags that all commands share.
type app struct {
	cli.Flags
	json bool
}

// A use is what a command does with the board.
type use func(ctx context.Context, board *bb.Client) error

// connect calls fn with a client, and makes the board file if there is none.
//
// With --server it never becomes the coordinator: the file is on another machine,
// and a second coordinator with a file of its own would split the space.
func (a *app) connect(ctx context.Context, log *zap.Logger, patience time.Duration, fn use) error {
	if url := a.ServerURL(); url != "" {
		if (wire.Address{URL: url}).Clustered() {
			patience = max(patience, 30*time.Second) // outlasts a failover
		}
		board, err := bb.NewClient(a.Client(patience))
		if err != nil {
			return err
		}
		defer board.Close()
		return fn(ctx, board)
	}
	member, err := server.Join(server.Options{Dir: a.Dir, Space: a.Space, Logger: log})
	if err != nil {
		return err
	}
	return errors.Join(fn(ctx, member.Client), member.Close())
}

// write is connect for a command that is soon done.
func (a *app) write(cmd *cobra.Command, fn use) error {
	log, err := a.Logger(os.Stderr, zap.WarnLevel)
	if err != nil {
		return err
	}
	return a.connect(cmd.Context(), log, 5*time.Second, fn)
}

// read is write for a command that has no reason to make a board file.
func (a *app) read(cmd *cobra.Command, fn use) error {
	if a.empty() {
		return a.noBoard()
	}
	return a.write(cmd, fn)
}

func (a *app) noBoard() error {
	return bb.ErrNotFound.With("there is no board in %s yet; run, post or import makes one, and --dir names another folder", a.Dir)
}

func (a *app) empty() bool { return a.ServerURL() == "" && a.lacksFile() }

func (a *app) lacksFile() bool {
	_, err := os.Stat(filepath.Join(a.Dir, wire.BoardFile))
	return errors.Is(err, fs.ErrNotExist)
}
