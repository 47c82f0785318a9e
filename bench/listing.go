package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"time"
)

// listing times whole commands, each of which must open the file and be its own coordinator.
func (b *bench) listing() {
	program := filepath.Join(b.dir, "coordinator")
	must(b.command("go", "build", "-o", program, "github.com/chilpan/chilpan/cmd/coordinator").Output())
	boardOf := func(entries int) string {
		s := b.newSite()
		defer s.stop()
		s.fill(0, entries)
		return s.dir
	}
	entries := b.size(100_000)
	large, empty := boardOf(entries), boardOf(1) // a board exists only once it has an entry

	milliseconds := func(dir string, lines int, args ...string) float64 {
		began := time.Now()
		out := must(b.command(program, append(args, "--json", "--dir", dir)...).Output())
		took := time.Since(began)
		expect("lines of output", bytes.Count(out, []byte("\n")), lines)
		return took.Seconds() * 1000
	}
	for _, c := range []struct {
		name  string
		lines int
		args  []string
	}{{"ls --limit 50", 50, []string{"ls", "--board", library, "--limit", "50"}}, {"show", 1, []string{"show", "e1"}}} {
		var full, bare sample
		for range b.size(100) {
			full, bare = append(full, milliseconds(large, c.lines, c.args...)), append(bare, milliseconds(empty, 1, c.args...))
		}
		b.table.add(fmt.Sprintf("`%s` at %d entries, with no coordinator running", c.name, entries), fmt.Sprintf("%.0f ms", full.median()),
			fmt.Sprintf("at one entry: %.0f ms", bare.median()), atMost(full.median()/bare.median(), 2))
	}
}
