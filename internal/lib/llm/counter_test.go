package llm_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

var fragments = []string{
	"a", "A", "the", " the", "'s", "'LL", "camelCase", "2026", " ", "\t", "\n", "\r\n", "\u00a0", "=", "-", "/", "!?",
	"黑板系统的智能体", "칠판에", "नमस्ते", "ภาษาไทย", "مرحبا", "e\u0301", "\u0301", "👩‍💻", "<|endoftext|>", "\xff",
}

var longRuns = map[string]string{
	"letter": "a", "capital": "A", "space": " ", "newline": "\n", "punctuation": "=", "cjk": "黑板系统", "mark": "!\u0301",
}

func newCounter(t testing.TB, encoding string) *llm.Counter {
	t.Helper()
	counter, err := llm.NewCounter(encoding)
	if err != nil {
		t.Fatal(err)
	}
	return counter
}

func TestCountEqualsTiktoken(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))

	texts := []string{"", "The quick brown fox doesn't jump.\n\n  Why? See a/b.go:12."}
	for _, unit := range longRuns {
		texts = append(texts, "Before "+strings.Repeat(unit, 1501/len(unit))+" after.")
	}
	for range 200 {
		var text strings.Builder
		for range random.IntN(40) {
			fragment, times := fragments[random.IntN(len(fragments))], 1
			if random.IntN(15) == 0 {
				times += random.IntN(500 / len(fragment))
			}
			text.WriteString(strings.Repeat(fragment, times))
		}
		texts = append(texts, text.String())
	}

	for _, encoding := range []string{"o200k_base", "cl100k_base"} {
		reference, counter := llm.Reference(t, encoding), newCounter(t, encoding)
		for _, text := range texts {
			if got, want := counter.Count(text), len(reference.EncodeOrdinary(text)); got != want {
				t.Errorf("%s: Count(%q) = %d, want %d", encoding, text, got, want)
			}
		}
	}
}

func TestCountersShareTablesSafely(t *testing.T) {
	counter := newCounter(t, "o200k_base")
	var wg sync.WaitGroup
	for text, want := range map[string]int{
		"<|endoftext|>":              7,
		"hello world":                2,
		strings.Repeat("a", 100_000): 12_500,
		strings.Repeat("a", 800):     100,
	} {
		wg.Go(func() {
			if got := counter.Count(text); got != want {
				t.Errorf("Count(%.20q) = %d, want %d", text, got, want)
			}
		})
	}
	wg.Wait()
}

func BenchmarkCount(b *testing.B) {
	counter := newCounter(b, "o200k_base")
	counter.Count("load the tables")
	run := func(name, unit string) {
		text := strings.Repeat(unit, 100_000/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for i := 0; b.Loop(); i++ {
				counter.Count(strconv.Itoa(i) + text) // a run that it has not met
			}
		})
	}
	run("prose", "Agents never message each other. Each reads the board, and writes back.\n")
	run("one-line", "Agents never message each other. Each reads the board, and writes back. ")
	run("korean", "에이전트는 서로 메시지를 보내지 않고, 칠판을 읽은 뒤에 답을 적는다. ")
	for name, unit := range longRuns {
		run(name, unit)
	}
}
