package llm

import (
	"flag"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/dlclark/regexp2"
	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

var everyCharacter = flag.Bool("every-character", false, "compare the counter with tiktoken-go on all of Unicode, not a sample")

// Reference returns tiktoken-go's own encoder.
func Reference(t testing.TB, name string) *tiktoken.Tiktoken {
	t.Helper()
	useEmbeddedTables()
	reference, err := tiktoken.GetEncoding(name)
	if err != nil {
		t.Fatal(err)
	}
	return reference
}

var useEmbeddedTables = sync.OnceFunc(func() { tiktoken.SetBpeLoader(loader.NewOfflineLoader()) })

// shortTexts put every class of character, and every character that a pattern names, beside every other.
func shortTexts() (texts []string) {
	parts := []string{
		" ", " ", "  ", "\n", "\n", "\r", "\t", "\u0085", "\u00a0", "\u3000", "the", "Otter", "A", "é", "É", "ǅ", "ʰ", "北京", "สี่", "\u0301",
		"'", "'s", "'T", "'re", "'Ve", "'m", "'lL", "'d", "'ſ", "'l", "12345", "7", "٣", "Ⅷ", ".", "\x00", "|", "].", "/", "🙂", "\xff", "\xe4\xb8",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		texts = append(texts, text.String())
	}
	for r := range unicode.MaxRune + 1 {
		if r < 0x300 || random.IntN(500) == 0 || *everyCharacter {
			texts = append(texts, strings.ReplaceAll("_a_A_ A_b\n_1_!_'_  _", "_", string(r)))
		}
	}
	return texts
}

func TestShortTextsCountAsInTiktoken(t *testing.T) {
	texts := shortTexts()
	for name, load := range encodings {
		reference, counter := Reference(t, name), Counter{encoding: load}
		for _, text := range texts {
			want := len(reference.EncodeOrdinary(text))
			if got := counter.Count(text); got != want {
				t.Fatalf("%s: %q has %d tokens, not %d", name, text, want, got)
			}
			if counter.Exceeds(text, want) || !counter.Exceeds(text, want-1) {
				t.Fatalf("%s: %q has %d tokens, and Exceeds does not agree", name, text, want)
			}
		}
	}
}

// A wrong split often gives the right count, so pieces are also compared with the patterns that define them.
func TestPiecesAreThoseOfThePatterns(t *testing.T) {
	const (
		contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
		prefix      = `[^\r\n\p{L}\p{N}]?`
		capital     = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
		small       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
		whitespace  = `\s*[\r\n]+|\s+(?!\S)|\s+`
	)
	texts := shortTexts()
	for name, pattern := range map[string]string{
		tiktoken.MODEL_O200K_BASE: prefix + capital + `*` + small + `+` + contraction + `?|` + prefix + capital + `+` + small + `*` + contraction + `?|` +
			`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + whitespace,
		tiktoken.MODEL_CL100K_BASE: contraction + `|` + prefix + `\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + whitespace,
	} {
		pieces, e := regexp2.MustCompile(pattern, regexp2.None), encodings[name]()
		for _, text := range texts {
			rest := text
			for m, _ := pieces.FindStringMatch(text); m != nil; m, _ = pieces.FindNextMatch(m) {
				end := e.pieceLength(rest)
				if got := string([]rune(rest[:end])); got != m.String() {
					t.Fatalf("%s: %q has the piece %q, not %q", name, text, m.String(), got)
				}
				rest = rest[end:]
			}
		}
	}
}

func TestEveryTokenHasItsRank(t *testing.T) {
	for name, load := range encodings {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
		if err != nil || len(ranks) < 100_000 {
			t.Fatalf("%s has %d tokens: %v", name, len(ranks), err)
		}
		for token, want := range ranks {
			if got, found := load().rank(token); !found || got != want {
				t.Fatalf("%s: %q has rank %d, not %d", name, token, want, got)
			}
		}
	}
}
