package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var entryColumns = columns[bb.Entry]{
	[]string{"ID", "KIND", "FROM", "TEXT"},
	func(e bb.Entry) []any {
		text := e.Content()
		if e.Key != "" && e.Source == "" {
			text = e.Key + ": " + text
		}
		if len(e.VisibleTo) > 0 {
			text = "(only for " + strings.Join(e.VisibleTo, ", ") + ") " + text
		}
		if e.Scope != "" {
			text = "(" + e.Scope + ") " + text
		}
		if ending := ending(e); ending != "" {
			text = "(" + ending + ") " + text
		}
		return []any{e.ID, e.Kind, cmp.Or(e.Author, e.Place()), text}
	},
}

// ending says why an entry is no longer current, if it is not.
func ending(e bb.Entry) string {
	switch {
	case e.Retracted:
		return "retracted"
	case e.ReplacedBy != 0:
		return "replaced by " + e.ReplacedBy.String()
	}
	return ""
}

func (a *app) ls() *cobra.Command {
	var f bb.Filter
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List entries, oldest first",
		Example: "  coordinator ls --board notes --kind fact\n  coordinator ls --board notes --key owner --history",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, f, entryColumns, (*bb.Client).Entries)
		},
	}
	entryFilterFlags(cmd, &f)
	cmd.Flags().BoolVar(&f.History, "history", false, "replaced and retracted entries too")
	return cmd
}
