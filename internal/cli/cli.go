// Package cli is what the two commands share: common flags, exit codes, logs, and
// output that is safe on a terminal.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	bb "github.com/chilpan/chilpan/blackboard"
)

// An Exit ends the command with that code. Whatever there was to say has been said.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Exit codes that any command may end with.
const (
	Failed      Exit = 1
	WrongUsage  Exit = 2
	Interrupted Exit = 130
)

// Main runs a command and returns its exit code. The first interrupt ends the
// command's context, and the second kills it.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	started := false
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if exit, said := errors.AsType[Exit](err); said || err == nil {
		return int(exit)
	}
	if ctx.Err() != nil {
		return int(Interrupted)
	}
	Note("%s: %v", root.Name(), err)
	switch {
	case !started:
		Note("For usage, see: %s --help", cmd.CommandPath())
		return int(WrongUsage)
	case errors.Is(err, bb.ErrInvalid):
		return int(WrongUsage)
	}
	return int(Failed)
}

// Flags are those that every command takes.
type Flags struct {
	Dir, Server, Space string
	level              string
}

// Bind adds the flags to a command and all beneath it.
func (f *Flags) Bind(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.Dir, "dir", cmp.Or(os.Getenv("CHILPAN_DIR"), bb.DefaultDir), "folder of the board file (or CHILPAN_DIR)")
	flags.StringVar(&f.Server, "server", "", "NATS `URL`, in place of the embedded server (or NATS_URL)")
	flags.StringVar(&f.Space, "space", "", "which of the coordinators on a NATS server (default main)")
	flags.StringVar(&f.level, "log", "", "least `level` to log: debug, info, warn or error")
}

// ServerURL is not the flag's default, because help would then print a password.
func (f *Flags) ServerURL() string { return cmp.Or(f.Server, os.Getenv("NATS_URL")) }

// Logger logs to w from the level that --log names, or else from the usual one.
func (f *Flags) Logger(w io.Writer, usual zapcore.Level) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(cmp.Or(f.level, usual.String()))
	if err != nil {
		return nil, bb.ErrInvalid.With("--log takes debug, info, warn or error, not %q", f.level)
	}
	config := zap.NewDevelopmentEncoderConfig()
	config.EncodeTime, config.ConsoleSeparator = zapcore.TimeEncoderOfLayout("15:04:05.000"), " "
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(config), zapcore.Lock(zapcore.AddSync(w)), level)), nil
}
