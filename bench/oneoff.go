package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/runs"
)

const (
	passagesPerFile = 50
	oneOffHits      = 10
)

// A handbook is a folder of documents, and the folder of the board that mirrors it.
type handbook struct {
	*bench
	program, docs, dir string
	passages           int
}

// oneOff times commands that search a board with no coordinator running. Each asks another question.
func (b *bench) oneOff() {
	program := b.coordinatorCommand()
	newHandbook := func() *handbook {
		return &handbook{bench: b, program: program, docs: must(os.MkdirTemp(b.dir, "docs")), dir: must(os.MkdirTemp(b.dir, "board"))}
	}
	small, large := newHandbook(), newHandbook()
	small.growTo(b.size(1000))
	commands := []struct {
		name    string
		measure func(*handbook, int) float64
	}{{"search", (*handbook).search}, {"run --docs", (*handbook).run}}

	for _, entries := range []int{100_000, 1_000_000} {
		importing := large.growTo(b.size(entries))
		b.table.add(fmt.Sprintf("The `run --docs` that imports up to %d entries, and the first `search` after it", large.passages),
			fmt.Sprintf("%.0f s, %.0f ms", importing/1000, large.search(0)), "", "")
		for _, c := range commands {
			var ours, base sample
			for n := range b.size(20) {
				ours, base = append(ours, c.measure(large, n+1)), append(base, c.measure(small, n+1))
			}
			result := atMost(ours.median()/base.median(), 4)
			if entries == 1_000_000 {
				result = verdict(ours.median() < 2000, "under 2 s")
			}
			b.table.add(fmt.Sprintf("`%s` at %d entries, with no coordinator running", c.name, large.passages),
				fmt.Sprintf("%s ms", ours), fmt.Sprintf("at %d: %s ms", small.passages, base), result)
		}
	}
}

// growTo adds files and imports them, and returns the milliseconds of that command.
func (h *handbook) growTo(passages int) float64 {
	log.Printf("writing %d passages", passages-h.passages)
	for h.passages < passages {
		var text strings.Builder
		name := filepath.Join(h.docs, fmt.Sprintf("file%d.md", h.passages/passagesPerFile))
		for end := min(h.passages+passagesPerFile, passages); h.passages < end; h.passages++ {
			e := passage(h.passages)
			fmt.Fprintf(&text, "# %s\n\n%s\n\n", e.Title, e.Text)
		}
		check(os.WriteFile(name, []byte(text.String()), 0o600))
	}
	time.Sleep(3 * time.Second) // a file that has only just been written is read again by the next import
	took := h.run(0)
	s := h.deployIn(h.dir)
	defer s.stop()
	boards := must(s.Boards(s.ctx))
	mirror := slices.IndexFunc(boards, func(b bb.Board) bool { return runs.IsDocsBoard(b.Name) })
	expect("entries", boards[mirror].Entries, passages)
	return took
}

func (h *handbook) search(n int) float64 {
	return h.timeCommand(h.program, h.dir, oneOffHits,
		"search", "--board", must(documents.BoardFor(h.docs)), "--limit", fmt.Sprint(oneOffHits), question(n, h.passages).Text)
}

// run has the built-in team that needs no model quote its best matches.
func (h *handbook) run(n int) float64 {
	goal := question(n, h.passages).Text
	cmd := h.command(h.program, "run", "--dir", h.dir, "--team", "quotes", "--docs", h.docs, goal)
	var progress bytes.Buffer
	cmd.Stderr = &progress
	began := time.Now()
	out, err := cmd.Output()
	took := time.Since(began)
	if err != nil || !bytes.Contains(out, []byte(".md:")) {
		panic(fmt.Sprintf("the run cited no file for %q: %v\n%s%s", goal, err, &progress, out))
	}
	return took.Seconds() * 1000
}
