package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/roles"
)

const concurrency = 64

const stepTeam = `
name: steps
limits: {tasks: 100000, depth: 100000}
roles:
  stepper: {when: {kind: step, self: true}, engine: external, writes: {kind: step}}`

func (b *bench) steps() {
	n := b.size(100)
	rates := b.alternate(
		func() float64 { rate, _ := b.chains(concurrency, n); return rate },
		func() float64 { return b.peer(concurrency, n).rate() },
		func() float64 { return b.peer(concurrency, n, "--async").rate() },
	)
	peer := faster(rates[1], rates[2])
	b.table.add("Durable steps a second, 64 runs at once", rates[0].String(), "LangGraph "+peer.String(), atLeast(rates[0].median()/peer.median(), 8))
}

// faster picks LangGraph's faster way: threads, or asyncio.
func faster(a, b sample) sample {
	if a.median() > b.median() {
		return a
	}
	return b
}

func (b *bench) chain() {
	var (
		n           = b.size(500)
		dir         string
		list, delta peerResult
	)
	rates := b.alternate(
		func() (rate float64) { rate, dir = b.chains(1, n); return rate },
		func() float64 { list = b.peer(1, n, "--state", "list"); return list.rate() },
		func() float64 { delta = b.peer(1, n, "--state", "delta"); return delta.rate() },
	)
	ours := rates[0].median()
	b.table.add(fmt.Sprintf("The same, one chain of %d steps with its history", n), rates[0].String(),
		"LangGraph, a list: "+rates[1].String(), atLeast(ours/rates[1].median(), 3))
	b.table.add("", "", "with `DeltaChannel`: "+rates[2].String(), atLeast(ours/rates[2].median(), 1.5))

	used, file := bytesIn(dir)
	sizes := func(used, file float64) string { return megabytes(used) + " (file " + megabytes(file) + ")" }
	b.table.add("Bytes in use after that chain", sizes(used, file),
		"LangGraph, a list: "+sizes(list.UsedBytes, list.FileBytes), atLeast(list.UsedBytes/used, 20))
	b.table.add("", "", "with `DeltaChannel`: "+sizes(delta.UsedBytes, delta.FileBytes),
		verdict(used < delta.UsedBytes, fmt.Sprintf("%.2f× its bytes, of under 1×", used/delta.UsedBytes)))
	_, dir = b.chains(1, 4*n)
	more, _ := bytesIn(dir)
	b.table.add("After four times the steps", megabytes(more), "the figure above", atMost(more/used, 4.2))
}

// chains runs that many chains at once, each of that many steps. It returns the steps a
// second, and the board's folder.
func (b *bench) chains(runs, steps int) (rate float64, dir string) {
	s := b.deploy()
	defer s.stop()
	rules := s.addAgents(1, runs, stepTeam)
	first := func(steps int) bb.Entry { return bb.Entry{Kind: "step", Title: strconv.Itoa(steps), Text: "Begin."} }
	s.run(rules, first(1))
	done := make(chan bb.Run, runs)
	seconds := s.timeConcurrent(runs, func() { done <- s.run(rules, first(steps)) })
	for range runs {
		run, written := <-done, 0
		expect("tasks", run.Tasks, steps+1) // the last finds nothing to do, and is not counted
		for e, err := range s.Entries(s.ctx, bb.Filter{Run: run.ID}) {
			written += len(must(e, err).Text) / 1024
		}
		expect("kilobytes of history", written, steps)
	}
	return float64(runs*steps) / seconds, s.dir
}

// timeConcurrent returns the seconds that n calls take, all started at once.
func (b *bench) timeConcurrent(n int, call func()) float64 {
	var group errgroup.Group
	began := time.Now()
	for range n {
		group.Go(func() (err error) {
			defer func() {
				if fault := recover(); fault != nil {
					err = fmt.Errorf("%v", fault)
				}
			}()
			call()
			return nil
		})
	}
	check(group.Wait())
	return time.Since(began).Seconds()
}

// bytesIn returns the size of the pages that a stopped deployment uses, in the named
// tables or in all, and that of its file.
func bytesIn(dir string, tables ...string) (used, file float64) {
	path := filepath.Join(dir, "board.db")
	db := must(bolt.Open(path, 0, &bolt.Options{ReadOnly: true, PreLoadFreelist: true}))
	defer db.Close()
	check(db.View(func(tx *bolt.Tx) error {
		if len(tables) == 0 {
			used = float64(tx.Size()) - float64(db.Stats().FreePageN*db.Info().PageSize)
		}
		for _, name := range tables {
			stats := tx.Bucket([]byte(name)).Stats()
			used += float64(stats.LeafAlloc + stats.BranchAlloc + stats.InlineBucketInuse)
		}
		return nil
	}))
	return used, float64(must(os.Stat(path)).Size())
}

const gatherTeam = `
name: gather
result: total
limits: {tasks: 100000}
roles:
  splitter: {when: {kind: goal}, engine: external, writes: {kind: part}}
  worker: {when: {kind: part}, engine: external, writes: {kind: finding}}
  gatherer: {when: {kind: goal, gather: [finding]}, engine: external, writes: {kind: total}}`

func (b *bench) gather() {
	perTask := func(n int) func() float64 {
		return func() float64 {
			s := b.deploy()
			defer s.stop()
			rules := s.addAgents(1, concurrency, gatherTeam)
			var run bb.Run
			seconds := s.timeConcurrent(1, func() { run = s.run(rules, bb.Entry{Kind: bb.KindGoal, Title: strconv.Itoa(n), Text: "Split."}) })
			expect("findings gathered", must(strconv.Atoi(must(s.Entry(s.ctx, run.Result)).Text)), n)
			return seconds * 1e6 / float64(n)
		}
	}
	few, many := b.size(1000), b.size(10_000)
	times := b.alternate(perTask(many), perTask(few))
	b.table.add(fmt.Sprintf("Microseconds a task, in a gather over %d", many), times[0].String(),
		fmt.Sprintf("over %d: %s", few, times[1]), atMost(times[0].median()/times[1].median(), 2))
}

// finishedRuns watches the coordinator's heap while runs come and go, each on a
// board of its own that it searches.
func (b *bench) finishedRuns() {
	s := b.deploy()
	defer s.stop()
	rules := s.addAgents(1, concurrency, "name: read\nroles:\n  reader: {when: {kind: goal}, engine: external, writes: {kind: note}}")
	const parts, runsAtOnce = 5, 50
	each := b.size(50_000 / parts / runsAtOnce)
	var (
		heap   []float64
		boards atomic.Int64
	)
	for range parts {
		s.timeConcurrent(runsAtOnce, func() {
			for range each {
				board := fmt.Sprint("board", boards.Add(1))
				must(s.Import(s.ctx, bb.Import{Board: board, Entries: []bb.Entry{{Kind: bb.KindPassage, Text: wantedPassage}}}))
				s.run(rules, bb.Entry{Board: board, Kind: bb.KindGoal, Text: "What does the board hold?"})
			}
		})
		heap = append(heap, s.coordinator.liveHeap())
	}
	b.table.add(fmt.Sprintf("Live heap after %d finished runs", parts*runsAtOnce*each), megabytes(heap[parts-1]),
		fmt.Sprintf("after %d: %s", runsAtOnce*each, megabytes(heap[0])), verdict(heap[parts-1]-heap[0] < 2e6, "flat, within 2 MB"))
}

// wantedPassage is the passage that a reader must find.
const wantedPassage = "The board holds one passage."

// roleFuncs implement the external roles of the same names. An entry's title is a count.
var roleFuncs = map[string]roles.Func{
	// stepper writes 1 KB that wakes it again, as often as the count says.
	"stepper": func(_ context.Context, w *roles.Work) ([]bb.Entry, error) {
		left, err := strconv.Atoi(w.Entry.Title)
		if left == 0 {
			return nil, err
		}
		return []bb.Entry{{Title: strconv.Itoa(left - 1), Text: kilobyte()}}, nil
	},
	"splitter": func(_ context.Context, w *roles.Work) ([]bb.Entry, error) {
		n, err := strconv.Atoi(w.Entry.Title)
		parts := make([]bb.Entry, n)
		for i := range parts {
			parts[i].Text = "part " + strconv.Itoa(i)
		}
		return parts, err
	},
	"worker": func(context.Context, *roles.Work) ([]bb.Entry, error) {
		return []bb.Entry{{Text: kilobyte()}}, nil
	},
	"gatherer": func(ctx context.Context, w *roles.Work) ([]bb.Entry, error) {
		inputs, err := w.Inputs(ctx)
		return []bb.Entry{{Text: strconv.Itoa(len(inputs))}}, err
	},
	// reader asks for a view, which makes the coordinator index the board.
	"reader": func(ctx context.Context, w *roles.Work) ([]bb.Entry, error) {
		view, err := w.View(ctx)
		if err == nil && !strings.Contains(view, wantedPassage) {
			err = errors.New("search did not find the board's passage")
		}
		return []bb.Entry{{Text: kilobyte()}}, err
	},
}

// kilobyte is random, so that no store gains by compressing it.
func kilobyte() string {
	noise := make([]byte, 768)
	must(rand.Read(noise))
	return base64.StdEncoding.EncodeToString(noise)
}
