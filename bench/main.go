// Command bench measures Chilpan, beside LangGraph where the two do the same work,
// and prints a table. docs/reference/performance.md has the method and the figures.
//
//	go run ./bench [-rounds N] [-small] [-profile DIR] [-beside PROGRAM] [ROW...]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	_ "github.com/chilpan/chilpan/internal/lib/heapfloor" // as in the commands, whose parts its child processes play
)

// A row is one kind of work. It adds its figures to the bench's table.
type row struct {
	name    string
	measure func(*bench)
}

var rows = []row{
	{"steps", (*bench).steps},
	{"chain", (*bench).chain},
	{"model", (*bench).modelSteps},
	{"scale", (*bench).scale},
	{"gather", (*bench).gather},
	{"runs", (*bench).finishedRuns},
	{"customers", (*bench).customers},
	{"tokens", (*bench).tokens},
	{"loop", (*bench).loop},
	{"view", (*bench).views},
	{"ls", (*bench).listing},
	{"oneoff", (*bench).oneOff},
}

// A bench holds the options and results of one invocation.
type bench struct {
	ctx     context.Context
	dir     string // for boards, programs and Python
	rounds  int
	small   bool
	profile string
	python  string
	beside  string // another build of the coordinator command
	table   table
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if name := os.Getenv(childVariable); name != "" {
		runChild(ctx, name, os.Args[1:])
		return
	}

	b := &bench{ctx: ctx}
	flag.IntVar(&b.rounds, "rounds", 3, "how often the rows steps, chain, model, scale and gather are run; the table has the median")
	flag.BoolVar(&b.small, "small", false, "do a fiftieth of the work, to see that the benchmark runs")
	flag.StringVar(&b.profile, "profile", "", "a folder for a CPU profile of each process")
	flag.StringVar(&b.python, "python", "", "a Python that has bench/requirements.txt (default a new virtual environment)")
	flag.StringVar(&b.beside, "beside", "", "another build of the coordinator command, for the row ls to compare with")
	parent := flag.String("dir", "", "a folder on the disk to measure (default the temporary folder)")
	flag.Parse()
	chosen := choose(flag.Args())
	b.rounds = max(b.rounds, 1)

	b.dir = must(os.MkdirTemp(*parent, "chilpan-bench"))
	defer os.RemoveAll(b.dir)
	defer func() { fmt.Print(b.table) }() // a row that fails keeps the figures of those before it
	for _, r := range chosen {
		log.Print("== ", r.name)
		r.measure(b)
	}
}

func choose(wanted []string) []row {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			log.Fatalf("there is no row %q; the rows are %v", name, names)
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return len(wanted) > 0 && !slices.Contains(wanted, r.name) })
}

// size scales a row's amount of work down for -small.
func (b *bench) size(full int) int {
	if b.small {
		return max(full/50, 2)
	}
	return full
}

// check stops the benchmark, since no figure is valid after an error. It panics so
// that deferred calls stop every child process.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect checks that the work that was timed was really done.
func expect(what string, got, want int) {
	if got != want {
		panic(fmt.Sprintf("%d %s, and there should be %d", got, what, want))
	}
}

func expectAtLeast(what string, got, least int) {
	if got < least {
		panic(fmt.Sprintf("%d %s, and there should be at least %d", got, what, least))
	}
}

// A table is Markdown, ready for the docs.
type table []string

// add shows a figure, what it is compared with, and the verdict if it has a target.
func (t *table) add(work, ours, beside, verdict string) {
	line := fmt.Sprintf("| %s | %s | %s | %s |", work, ours, beside, verdict)
	log.Print(line)
	*t = append(*t, line)
}

func (t table) String() string {
	return "| Work | Chilpan | Beside | Target |\n|---|---|---|---|\n" + strings.Join(t, "\n") + "\n"
}

func atLeast(ratio, target float64) string {
	return verdict(ratio >= target, fmt.Sprintf("%.2f×, of at least %g×", ratio, target))
}

func atMost(ratio, target float64) string {
	return verdict(ratio <= target, fmt.Sprintf("%.2f×, of at most %g×", ratio, target))
}

func verdict(met bool, figures string) string {
	if met {
		return "met: " + figures
	}
	return "**missed**: " + figures
}

func megabytes(n float64) string { return fmt.Sprintf("%.1f MB", n/1e6) }

// A sample holds one measurement for each round, or for each request.
type sample []float64

func (s sample) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

func (s sample) median() float64 { return s.percentile(50) }

// String is the median and the range, for figures in the tens or more.
func (s sample) String() string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", s.median(), slices.Min(s), slices.Max(s))
}

// alternate interleaves the measures in each round, so that changes in machine load affect all
// alike.
func (b *bench) alternate(measures ...func() float64) []sample {
	samples := make([]sample, len(measures))
	for range b.rounds {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	return samples
}
