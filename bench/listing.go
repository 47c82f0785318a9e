package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// listing times whole commands, each of which must open the file and be its own coordinator.
func (b *bench) listing() {
	program := b.coordinatorCommand()
	boardOf := func(entries int) string {
		s := b.deploy()
		defer s.stop()
		s.fill(0, entries)
		return s.dir
	}
	entries := b.size(100_000)
	large, empty := boardOf(entries), boardOf(1) // a board exists only once it has an entry

	ls := []string{"ls", "--board", library, "--limit", "50"}
	for _, c := range []struct {
		name  string
		lines int
		args  []string
	}{{"ls --limit 50", 50, ls}, {"show", 1, []string{"show", "e1"}}} {
		var full, bare sample
		for range b.size(100) {
			full, bare = append(full, b.timeCommand(program, large, c.lines, c.args...)), append(bare, b.timeCommand(program, empty, 1, c.args...))
		}
		b.table.add(fmt.Sprintf("`%s` at %d entries, with no coordinator running", c.name, entries), fmt.Sprintf("%.0f ms", full.median()),
			fmt.Sprintf("at one entry: %.0f ms", bare.median()), atMost(full.median()/bare.median(), 2))
	}
	if b.beside != "" {
		b.compareBuilds(program, ls)
	}
}

// compareBuilds times ls on a board of one entry. Each build writes its own, as their formats may differ.
func (b *bench) compareBuilds(program string, ls []string) {
	boardBy := func(program string) string {
		dir := must(os.MkdirTemp(b.dir, "board"))
		b.timeCommand(program, dir, 1, "post", "--board", library, "--kind", "note", passage(0).Text)
		return dir
	}
	ourDir, theirDir := boardBy(program), boardBy(b.beside)
	var ours, theirs sample
	for range b.size(100) {
		ours, theirs = append(ours, b.timeCommand(program, ourDir, 1, ls...)), append(theirs, b.timeCommand(b.beside, theirDir, 1, ls...))
	}
	b.table.add("`ls` at one entry", fmt.Sprintf("%.0f ms", ours.median()),
		fmt.Sprintf("the other build: %.0f ms", theirs.median()), atMost(ours.median()/theirs.median(), 0.5))
}

// coordinatorCommand builds cmd/coordinator, and returns its path.
func (b *bench) coordinatorCommand() string {
	program := filepath.Join(b.dir, "coordinator")
	must(b.command("go", "build", "-o", program, "github.com/chilpan/chilpan/cmd/coordinator").Output())
	return program
}

// timeCommand returns the milliseconds that a command takes on the boards in dir. It must print that many lines of JSON.
func (b *bench) timeCommand(program, dir string, lines int, args ...string) float64 {
	began := time.Now()
	out := must(b.command(program, append(args, "--json", "--dir", dir)...).Output())
	took := time.Since(began)
	expect("lines of output", bytes.Count(out, []byte("\n")), lines)
	return took.Seconds() * 1000
}
