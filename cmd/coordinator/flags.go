package main

import (
	"bytes"
	"io"
	"os"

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

// textArg returns an argument, or standard input if it is "-".
func textArg(arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, bb.MaxEntryBytes+1))
	if len(text) > bb.MaxEntryBytes {
		return "", bb.ErrInvalid.With("standard input holds more than an entry's limit of %d bytes; import it as a document instead", bb.MaxEntryBytes)
	}
	return string(bytes.TrimRight(text, "\r\n")), err
}

// entryArg takes one argument, the id of an entry.
func entryArg(id *bb.EntryID) cobra.PositionalArgs {
	return cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error { return id.UnmarshalText([]byte(args[0])) })
}
