package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// fitHelp wraps the descriptions of a command and its flags to the window.
func fitHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("fitFlags", func(flags *pflag.FlagSet) string { return flags.FlagUsagesWrapped(Width(os.Stdout)) })
	cobra.AddTemplateFunc("fitProse", func(text string) string { return reflow(text, Width(os.Stdout)) })
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", " | fitFlags |"))
	root.SetHelpTemplate(strings.Replace(root.HelpTemplate(), "{{. |", "{{. | fitProse |", 1))
}

// reflow wraps again each paragraph that is too wide, unless it has a layout of its own.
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
