package eval

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/llm"
)

func TestWordCounterIsExact(t *testing.T) {
	parts := []string{" ", " ", "  ", "\n", "\t", "\u00a0", "\u3000", "the", "Otter", "'s", "12345", "|", "].", "/", "北京", "สี่", "\u0301", "🙂"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, encoding := range []string{"o200k_base", "cl100k_base"} {
		whole, err := llm.NewCounter(encoding)
		if err != nil {
			t.Fatal(err)
		}
		byWord := &wordCounter{inner: whole}
		for range 3000 {
			var text strings.Builder
			for range random.IntN(12) {
				text.WriteString(parts[random.IntN(len(parts))])
			}
			if got, want := byWord.Count(text.String()), whole.Count(text.String()); got != want {
				t.Fatalf("%s: %q has %d tokens, not %d", encoding, text.String(), want, got)
			}
		}
	}
}
