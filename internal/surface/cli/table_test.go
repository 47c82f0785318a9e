package cli

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestTableAlignsByCellsOnScreen(t *testing.T) {
	stdout := capture(t, &os.Stdout)
	table := NewTable("ID", "NAME", "TEXT")
	if err := errors.Join(table.Row(1, "칠판칠", "two\nlines"), table.Row(100, "\x1b[31mx", ""), table.Flush()); err != nil {
		t.Fatal(err)
	}
	if want := "ID   NAME    TEXT\n1    칠판칠  two lines\n100  x\n"; stdout() != want {
		t.Errorf("got\n%swant\n%s", stdout(), want)
	}
}

func TestLongTableStreamsUnderOneHeader(t *testing.T) {
	stdout := capture(t, &os.Stdout)
	table := NewTable("ID", "TEXT")
	if err := table.Flush(); err != nil || stdout() != "" {
		t.Fatalf("with no rows: %q, %v", stdout(), err)
	}
	for i := range 2 * blockRows {
		if err := table.Row(i, "text"); err != nil {
			t.Fatal(err)
		}
	}
	if lines := strings.Count(stdout(), "\n"); lines != 2*blockRows+1 {
		t.Errorf("got %d lines for %d rows", lines, 2*blockRows)
	}
}

func TestOnlyATerminalCutsTheLastColumn(t *testing.T) {
	table, row := &Table{widths: []int{2, 0}}, []string{"e1", "a long text"}
	if cut, whole := table.line(row, 10), table.line(row, 0); cut != "e1  a lon…" || whole != "e1  a long text" {
		t.Errorf("got %q and %q", cut, whole)
	}
}

func TestANarrowWindowCutsTheWidestColumn(t *testing.T) {
	row := []string{"e1", "handbook/returns/laptops.md:3", "Within 14 days, with its charger."}
	table := &Table{widths: []int{2, len(row[1]), len(row[2])}}
	table.shrinkToFit(40)
	if got, want := table.line(row, 40), "e1  handbook/returns/…  Within 14 days,…"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
