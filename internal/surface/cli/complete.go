package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
)

// CompleteFiles leaves a word to the shell.
func CompleteFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// CompleteTeams offers team files and built-in teams. Where none fits, the shell
// goes on with any file or folder.
func CompleteTeams(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	files, _ := filepath.Glob(typed + "*.y*ml") // a malformed pattern matches nothing
	return startingWith(typed, append(files, configs.Teams()...)), cobra.ShellCompDirectiveDefault
}

// CompleteRoles offers the roles of the command's --team.
func CompleteRoles(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []string
	name, _ := cmd.Flags().GetString("team")
	if t, err := team.Load(name); err == nil {
		for _, role := range t.Rules().Roles {
			names = append(names, role.Name)
		}
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
}
