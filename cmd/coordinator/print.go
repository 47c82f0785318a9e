package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/cli"
	"github.com/chilpan/chilpan/internal/wire"
)

func printJSON(value any) error {
	line, err := wire.Marshal(value)
	if err == nil {
		_, err = os.Stdout.Write(append(line, '\n'))
	}
	return err
}

func printText(format string, args ...any) error {
	_, err := fmt.Println(strings.TrimRight(cli.Safe(fmt.Sprintf(format, args...)), "\n"))
	return err
}

// print writes one result, as JSON or as text.
func (a *app) print(value any, format string, args ...any) error {
	if a.json {
		return printJSON(value)
	}
	return printText(format, args...)
}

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
		table := cli.NewTable(c.header...)
		for record, err := range records(board, ctx, f) {
			if err == nil && a.json {
				err = printJSON(record)
			} else if err == nil {
				err = table.Row(c.cells(record)...)
			}
			if err != nil {
				return err
			}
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

func blankIfZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

func joined[T any](values []T) string { return strings.Trim(fmt.Sprint(values), "[]") }

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func took(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	return fmt.Sprintf("%.1fs", to.Sub(from).Seconds())
}

// place is where an entry came from, as in guide.md:12-18.
func place(e bb.Entry) string {
	switch {
	case e.Line == 0:
		return e.Source
	case e.EndLine > e.Line:
		return fmt.Sprintf("%s:%d-%d", e.Source, e.Line, e.EndLine)
	}
	return fmt.Sprintf("%s:%d", e.Source, e.Line)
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
