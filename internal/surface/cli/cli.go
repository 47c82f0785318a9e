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
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/version"
	"github.com/chilpan/chilpan/internal/surface/observe"
)

// An Exit is an error that ends the command with that code and prints nothing more.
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
	const duplicateWindow = 200 * time.Millisecond
	context.AfterFunc(ctx, func() { time.AfterFunc(duplicateWindow, stop) })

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
	if exit, reported := errors.AsType[Exit](err); reported || err == nil {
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

// fitHelp wraps the help of commands and flags to the terminal's width.
func fitHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("fitFlags", func(flags *pflag.FlagSet) string { return flags.FlagUsagesWrapped(Width(os.Stdout)) })
	cobra.AddTemplateFunc("fitProse", func(text string) string { return reflow(text, Width(os.Stdout)) })
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", " | fitFlags |"))
	root.SetHelpTemplate(strings.Replace(root.HelpTemplate(), "{{. |", "{{. | fitProse |", 1))
}

// reflow rewraps each paragraph that is too wide, unless it is indented or aligned.
func reflow(text string, window int) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, p := range paragraphs {
		tooWide := slices.ContainsFunc(strings.Split(p, "\n"), func(line string) bool { return len(line) > window })
		if window > 0 && tooWide && !strings.Contains(p, "  ") {
			paragraphs[i] = wrap("", p, window)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// addVersion adds --version, which prints JSON if --json is given too.
func addVersion(root *cobra.Command) {
	root.Version = version.String()
	root.Flags().Bool("version", false, "print the version") // cobra's own would also take -v
	cobra.AddTemplateFunc("versionLine", func(cmd *cobra.Command) string {
		layout := "%s %s %s %s"
		if json, _ := cmd.Flags().GetBool("json"); json {
			layout = `{"name":%q,"version":%q,"go":%q,"platform":%q}`
		}
		return fmt.Sprintf(layout, cmd.Name(), cmd.Version, runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	})
	root.SetVersionTemplate("{{versionLine .}}\n")
}
