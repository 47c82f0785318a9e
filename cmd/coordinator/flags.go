package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
)

var errNegativeLimit = bb.ErrInvalid.With("--limit must not be negative")

// entryFlag is a flag that holds an entry's id.
type entryFlag struct{ id *bb.EntryID }

func (f entryFlag) Set(text string) error { return f.id.UnmarshalText([]byte(text)) }
func (f entryFlag) Type() string          { return "ID" }
func (f entryFlag) String() string        { return blankIfZero(*f.id) }

// filterFlags adds the flags that lists share.
func filterFlags(cmd *cobra.Command, f *bb.Filter) {
	cmd.Flags().StringVar(&f.Board, "board", "", "only this board")
	cmd.Flags().Var(entryFlag{&f.Run}, "run", "only this run")
	cmd.Flags().IntVar(&f.Limit, "limit", 0, "stop after this many")
}

// entryFilterFlags adds the flags that lists of entries share.
func entryFilterFlags(cmd *cobra.Command, f *bb.Filter) {
	filterFlags(cmd, f)
	cmd.Flags().StringSliceVar(&f.Kinds, "kind", nil, "only this kind; may be repeated")
	cmd.Flags().Var(boundFlag{&f.Scope}, "scope", "only this scope")
	cmd.Flags().StringVar(&f.Key, "key", "", "only this key")
}

// encodingFlag adds --encoding to a command that reads the files named by what.
func encodingFlag(cmd *cobra.Command, e *documents.Encoding, what string) {
	cmd.Flags().Var(e, "encoding", "the encoding of "+what+", such as windows-1252 or euc-kr (default utf-8)")
}

// boundFlag is a flag that names the one scope or board to keep to. It refuses an empty name,
// as from a variable that is not set, which would mean all of them.
type boundFlag struct{ name *string }

func (f boundFlag) Type() string   { return "string" }
func (f boundFlag) String() string { return *f.name }

func (f boundFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty; give a name, or leave the flag out")
	}
	*f.name = text
	return nil
}

func requireFlags(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// oneText accepts at most one argument, which textArg then reads.
func oneText(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("put %s in quotes; it came as %d arguments", what, len(args))
		}
		return nil
	}
}

func someArgs(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("give %s", what)
		}
		return nil
	}
}

func oneID(of string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give the id of %s, and nothing else", of)
		}
		return nil
	}
}

// entryArg takes one argument, the id of an entry.
func entryArg(of string, id *bb.EntryID) cobra.PositionalArgs {
	return cobra.MatchAll(oneID(of), func(_ *cobra.Command, args []string) error { return id.UnmarshalText([]byte(args[0])) })
}

// textArg returns the argument, if there is one, or standard input if it is "-".
func textArg(ctx context.Context, args []string) (string, error) {
	if arg := strings.Join(args, ""); arg != "-" {
		return arg, nil
	}
	text, err := readInput(ctx, bb.MaxEntryBytes+1)
	if len(text) > bb.MaxEntryBytes {
		return "", bb.ErrInvalid.With("standard input holds more than an entry's limit of %d bytes; import it as a document instead", bb.MaxEntryBytes)
	}
	return string(bytes.TrimRight(text, "\r\n")), err
}

// readInput returns up to limit bytes of standard input. Such a read cannot be
// cancelled, so an interrupt abandons its goroutine.
func readInput(ctx context.Context, limit int64) ([]byte, error) {
	var text []byte
	read := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(os.Stdin, limit))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-read:
		return text, err
	}
}
