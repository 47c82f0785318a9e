package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// columns say how records of one type read in a table.
type columns[T any] struct {
	header []string
	cells  func(T) []any
}

// A source fetches the records of a list.
type source[T any] func(*bb.Client, context.Context, bb.Filter) iter.Seq2[T, error]

// list prints records, as a table or one object a line.
func list[T any](a *app, cmd *cobra.Command, f bb.Filter, c columns[T], records source[T]) error {
	switch {
	case f.Limit < 0:
		return bb.ErrInvalid.With("--limit must not be negative")
	case a.empty() && f.Board == "" && f.Run == 0:
		cli.Note("There is no board in %s yet.", a.Dir)
		return nil
	}
	return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
		table, found := cli.NewTable(c.header...), false
		for record, err := range records(board, ctx, f) {
			found = true
			if err == nil && a.json {
				err = printJSON(record)
			} else if err == nil {
				err = table.Row(c.cells(record)...)
			}
			if err != nil {
				return err
			}
		}
		if !found && !a.json {
			cli.Note("None found.")
		}
		return table.Flush()
	})
}

// each is a list that came in one answer.
func each[T any](records []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// listCommand is a command that only lists records by board and run.
func listCommand[T any](a *app, name, short string, c columns[T], records source[T]) *cobra.Command {
	var f bb.Filter
	cmd := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: fmt.Sprintf("  coordinator %s\n  coordinator %[1]s --run e7 --json", name),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return list(a, cmd, f, c, records) },
	}
	filterFlags(cmd, &f)
	return cmd
}
