package llm

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAddingUpWordsIsExact(t *testing.T) {
	parts := []string{" ", " ", "  ", "\n", "\t", "\u00a0", "\u3000", "the", "Otter", "'s", "12345", "7", "٣", "é", "A", "'", ".", "\r", "\x00", "|", "].", "/", "北京", "สี่", "\u0301", "🙂"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, encoding := range []string{"o200k_base", "cl100k_base"} {
		counter, err := NewCounter(encoding)
		if err != nil {
			t.Fatal(err)
		}
		for range 20_000 {
			var text strings.Builder
			for range random.IntN(12) {
				text.WriteString(parts[random.IntN(len(parts))])
			}
			want := len(counter.tables().encoder.EncodeOrdinary(text.String()))
			if got := counter.Count(text.String()); got != want {
				t.Fatalf("%s: %q has %d tokens, not %d", encoding, text.String(), want, got)
			}
			if counter.Exceeds(text.String(), want) || !counter.Exceeds(text.String(), want-1) {
				t.Fatalf("%s: %q has %d tokens, and Exceeds does not agree", encoding, text.String(), want)
			}
		}
	}
}
