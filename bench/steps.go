package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
)

const atOnce = 64

const stepTeam = `
name: steps
limits: {tasks: 100000, depth: 100000}
roles:
  stepper: {when: {kind: step, self: true}, engine: external, writes: {kind: step}}`

func (b *bench) steps() {
	n := b.size(100)
	rates := b.alternate(
		func() float64 { rate, _ := b.chains(atOnce, n); return rate },
		func() float64 { return b.peer(atOnce, n).rate() },
		func() float64 { return b.peer(atOnce, n, "--async").rate() },
	)
	peer := better(rates[1], rates[2])
	b.table.add("Durable steps a second, 64 runs at once", rates[0].String(), "LangGraph "+peer.String(), atLeast(rates[0].median()/peer.median(), 5))
}

// better picks LangGraph's faster way: threads, or asyncio.
func better(a, b sample) sample {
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
	b.table.add("", "", "with `DeltaChannel`: "+rates[2].String(), fmt.Sprintf("%.2f×", ours/rates[2].median()))

	used, file := bytesIn(dir)
	sizes := func(used, file float64) string { return megabytes(used) + " (file " + megabytes(file) + ")" }
	b.table.add("Bytes in use after that chain", sizes(used, file),
		"LangGraph, a list: "+sizes(list.UsedBytes, list.FileBytes), atLeast(list.UsedBytes/used, 20))
	b.table.add("", "", "with `DeltaChannel`: "+sizes(delta.UsedBytes, delta.FileBytes), fmt.Sprintf("%.2f×", delta.UsedBytes/used))
	_, dir = b.chains(1, 4*n)
	more, _ := bytesIn(dir)
	b.table.add("After four times the steps", megabytes(more), "the figure above", atMost(more/used, 4.2))
}

// chains runs so many chains at once. It returns their steps a second, and the board's folder.
func (b *bench) chains(runs, steps int) (rate float64, dir string) {
	s := b.newSite()
	defer s.stop()
	rules := s.addAgents(1, runs, stepTeam)
	first := func(steps int) bb.Entry { return bb.Entry{Kind: "step", Title: strconv.Itoa(steps), Text: "Begin."} }
	s.run(rules, first(1))
	done := make(chan bb.Run, runs)
	seconds := s.together(runs, func() { done <- s.run(rules, first(steps)) })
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

// together returns the seconds that n calls take, all started at once.
func (b *bench) together(n int, call func()) float64 {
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

// bytesIn returns the size of the pages that a stopped site uses, in the named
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
