package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// vocabulary is the lower-case words that o200k has a token for. Their order there is
// about that of their frequency.
var vocabulary = sync.OnceValue(func() []string {
	ranks := must(loader.NewOfflineLoader().LoadTiktokenBpe("o200k_base.tiktoken"))
	word := regexp.MustCompile(`^ [a-z]{2,}$`)
	maps.DeleteFunc(ranks, func(token string, _ int) bool { return !word.MatchString(token) })
	words := slices.SortedFunc(maps.Keys(ranks), func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })
	for i := range words {
		words[i] = words[i][1:]
	}
	return words
})

// A textGenerator makes text whose word frequencies follow Zipf's law, as in real text. The
// same seed gives the same text.
type textGenerator struct {
	*rand.Rand
	common, rare *rand.Zipf
}

func newGenerator(seed uint64) *textGenerator {
	r, n := rand.New(rand.NewPCG(seed, 0)), uint64(len(vocabulary()))
	return &textGenerator{r, rand.NewZipf(r, 1.05, 3, n-1), rand.NewZipf(r, 1.05, 50, 1_000_000)}
}

func (w *textGenerator) word() string { return vocabulary()[w.common.Uint64()] }

// name is one of a million, so a board's vocabulary grows with it.
func (w *textGenerator) name() string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	var name []byte
	for n := w.rare.Uint64() + 5000; n > 0; n /= 70 {
		name = append(name, consonants[n%14], vowels[n/14%5])
	}
	return strings.ToUpper(string(name[:1])) + string(name[1:])
}

// prose is n words in sentences, with a name now and then.
func (w *textGenerator) prose(n int) string {
	words := make([]string, n)
	for i := range words {
		if words[i] = w.word(); w.IntN(30) == 0 {
			words[i] = w.name()
		}
		if i%16 == 15 || i == n-1 {
			words[i] += "."
		}
	}
	return strings.Join(words, " ")
}

// A tokenCount is a text's length and the time to count it, by tiktoken-go alone, without
// Chilpan's cache.
type tokenCount struct {
	Tokens       int
	Milliseconds float64
}

// countTokens uses a child process. Loading a second copy of the tokenizer here would add
// garbage collection time to the views being measured.
func (b *bench) countTokens(texts []string) (counts []tokenCount) {
	file := filepath.Join(b.dir, "texts.json")
	check(os.WriteFile(file, must(json.Marshal(texts)), 0o600))
	counter := b.spawn("counter", file)
	defer counter.stop()
	check(json.Unmarshal([]byte(counter.readyLine), &counts))
	expect("counts", len(counts), len(texts))
	return counts
}

func printCounts(file string) {
	var texts []string
	check(json.Unmarshal(must(os.ReadFile(file)), &texts))
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding := must(tiktoken.GetEncoding(tiktoken.MODEL_O200K_BASE))
	counts := make([]tokenCount, len(texts))
	for i, text := range texts {
		began := time.Now()
		tokens := len(encoding.EncodeOrdinary(text))
		counts[i] = tokenCount{tokens, time.Since(began).Seconds() * 1000}
	}
	check(json.NewEncoder(os.Stdout).Encode(counts))
}
