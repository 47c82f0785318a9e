package main

import (
	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

// entryFlag is a flag that holds an entry's id.
type entryFlag struct{ id *bb.EntryID }

func (f entryFlag) Set(text string) error { return f.id.UnmarshalText([]byte(text)) }
func (f entryFlag) Type() string          { return "ID" }
func (f entryFlag) String() string        { return blankIfZero(*f.id) }

// filterFlags are those of every list.
func filterFlags(cmd *cobra.Command, f *bb.Filter) {
	cmd.Flags().StringVar(&f.Board, "board", "", "only this board")
	cmd.Flags().Var(entryFlag{&f.Run}, "run", "only this run")
	cmd.Flags().IntVar(&f.Limit, "limit", 0, "stop after this many")
}

// entryFilterFlags are those of every list of entries.
func entryFilterFlags(cmd *cobra.Command, f *bb.Filter) {
	filterFlags(cmd, f)
	cmd.Flags().StringSliceVar(&f.Kinds, "kind", nil, "only this kind; may be repeated")
	cmd.Flags().StringVar(&f.Scope, "scope", "", "only this scope")
	cmd.Flags().StringVar(&f.Key, "key", "", "only this key")
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
