package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// A count is what tiktoken-go by itself, without Chilpan's cache, makes of a text.
type count struct {
	Tokens       int
	Milliseconds float64
}

// count works in a process of its own. In this one, a second copy of the tables
// would change what the collector costs the views that are timed.
func (b *bench) count(texts []string) (counts []count) {
	file := filepath.Join(b.dir, "texts.json")
	check(os.WriteFile(file, must(json.Marshal(texts)), 0o600))
	counter := b.spawn("counter", file)
	defer counter.stop()
	check(json.Unmarshal([]byte(counter.hello), &counts))
	expect("counts", len(counts), len(texts))
	return counts
}

func printCounts(file string) {
	var texts []string
	check(json.Unmarshal(must(os.ReadFile(file)), &texts))
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding := must(tiktoken.GetEncoding(tiktoken.MODEL_O200K_BASE))
	counts := make([]count, len(texts))
	for i, text := range texts {
		began := time.Now()
		tokens := len(encoding.EncodeOrdinary(text))
		counts[i] = count{tokens, time.Since(began).Seconds() * 1000}
	}
	check(json.NewEncoder(os.Stdout).Encode(counts))
}
