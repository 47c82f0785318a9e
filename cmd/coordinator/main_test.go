package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var shellWord = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)

func TestEveryCommandHasJSONAnExampleAndCompletion(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		name := cmd.CommandPath()
		if cmd.Flag("json") == nil {
			t.Errorf("%s has no --json", name)
		}
		if cmd.Short == "" || !strings.Contains(cmd.Example, name) || !strings.Contains(cmd.UsageString(), cmd.Example) {
			t.Errorf("the help of %s lacks a summary or an example", name)
		}
		for line := range strings.Lines(cmd.Example) {
			checkExample(t, line)
		}
		if !cmd.HasSubCommands() && cmd.ValidArgsFunction == nil {
			t.Errorf("the arguments of %s have no completion", name)
		}
		for _, flag := range []string{"board", "run", "resume", "team", "role"} {
			if _, completes := cmd.GetFlagCompletionFunc(flag); cmd.Flag(flag) != nil && !completes {
				t.Errorf("%s --%s has no completion", name, flag)
			}
		}
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(commands())
}

// checkExample requires that a line's command would take its flags and arguments.
func checkExample(t *testing.T, line string) {
	words := shellWord.FindAllString(line, -1)
	words = words[slices.Index(words, "coordinator")+1:]
	if end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word[:1], "|<>#&") }); end >= 0 {
		words = words[:end]
	}
	if !strings.Contains(line, " coordinator ") || len(words) == 0 {
		return
	}
	cmd, args, err := commands().Find(words)
	for _, step := range []func() error{
		func() error { return cmd.ParseFlags(args) },
		func() error { return cmd.ValidateArgs(cmd.Flags().Args()) },
		func() error { return cmd.ValidateRequiredFlags() },
		func() error { return cmd.ValidateFlagGroups() },
	} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		t.Errorf("the example %s: %v", strings.TrimSpace(line), err)
	}
}
