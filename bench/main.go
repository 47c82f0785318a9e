// Command bench measures Chilpan, beside LangGraph where the two do the same work,
// and prints a table. docs/performance.md has the method and the figures.
//
//	go run ./bench [-rounds N] [-small] [-profile DIR] [ROW...]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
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
	{"tokens", (*bench).tokens},
	{"view", (*bench).views},
	{"ls", (*bench).listing},
}

// A bench is one use of this command.
type bench struct {
	ctx     context.Context
	dir     string // for boards, programs and Python
	rounds  int
	small   bool
	profile string
	python  string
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

// size is how much work a row does.
func (b *bench) size(full int) int {
	if b.small {
		return max(full/50, 2)
	}
	return full
}

// check stops the benchmark, since no figure counts after a fault. It panics so
// that every process is stopped on the way out.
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
