// Command coordinator runs goals, serves the board, and reads and writes it.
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
	_ "github.com/chilpan/chilpan/internal/lib/heapfloor" // fewer collections of a small heap
	"github.com/chilpan/chilpan/internal/lib/wire"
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
	group("Run", a.run(), a.rerun(), a.serve(), a.ui(), a.mcp(), a.attach(), a.cancel())
	group("People", a.inbox(), a.reply(), a.retry(), a.correct())
	group("Teams", a.initTeam(), a.check(), a.test())
	group("Write", a.post(), a.importFiles(), a.retract())
	group("Read", a.ls(), a.show(), a.export(), a.search(), a.query(), a.watch(), a.view(), a.eval())
	group("Explain", a.trace(), a.stale(), a.why(), a.doctor(), a.replay())
	group("List", append(a.listCommands(), a.timers(), a.spend())...)
	group("Upkeep", a.backup(), a.restore(), a.verify(), a.prune(), a.erase(), a.compact(), a.token())
	a.addCompletion(root)
	return root
}

// An app holds the flags that all commands share.
type app struct {
	cli.Flags
	json bool
}

// A boardFunc is what a command does with the board.
type boardFunc func(ctx context.Context, board *bb.Client) error

// connect calls fn with a client, and makes the board file if there is none.
//
// With --server it never becomes the coordinator: the file is on another machine,
// and a second coordinator with a file of its own would split the space.
func (a *app) connect(ctx context.Context, log *zap.Logger, patience time.Duration, fn boardFunc) error {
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

// write calls connect for a short command, with its log on standard error.
func (a *app) write(cmd *cobra.Command, fn boardFunc) error {
	log, err := a.Logger(os.Stderr, zap.WarnLevel)
	if err != nil {
		return err
	}
	return a.connect(cmd.Context(), log, 5*time.Second, fn)
}

// read is like write, but fails if there is no board file instead of creating one.
func (a *app) read(cmd *cobra.Command, fn boardFunc) error {
	if a.lacksBoard() {
		return a.errNoBoard()
	}
	return a.write(cmd, fn)
}

// reading returns the RunE of a command that only calls read.
func (a *app) reading(fn boardFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error { return a.read(cmd, fn) }
}

func (a *app) errNoBoard() error {
	return bb.ErrNotFound.With("there is no board in %s yet; run, post or import makes one, and --dir names another folder", a.Dir)
}

func (a *app) lacksBoard() bool { return a.ServerURL() == "" && a.lacksFile() }

func (a *app) boardFile() string { return filepath.Join(a.Dir, wire.BoardFile) }

func (a *app) lacksFile() bool {
	_, err := os.Stat(a.boardFile())
	return errors.Is(err, fs.ErrNotExist)
}
