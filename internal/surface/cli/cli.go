// Package cli is what the two commands share: common flags, exit codes, logs, and
// output that is safe on a terminal.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/observe"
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
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	defer stop()
	// timeout(1) signals the process and then its group, which is still one interrupt.
	const echo = 200 * time.Millisecond
	context.AfterFunc(ctx, func() { time.AfterFunc(echo, stop) })

	defer observe.Traces("chilpan-"+root.Name(), func(err error) { Note("traces: %v", err) })()

	fitHelp(root)
	addVersion(root)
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
