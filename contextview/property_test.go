package contextview_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

var scraps = []string{
	"the lease ", "'s", "the", "작업을 다시 ", "黑板协调器", "समन्वयक ", "منسق ", "ผู้ประสานงาน", "👩‍👩‍👧‍👦", "🙂",
	"7f3c9a1e-52b4-4d0e-9c77-0a1b2c3d4e5f ", "<|endoftext|>", "\n", "\n\n", "SOURCE: [e1] ", "aaaaaaaaaaaaaaaa", "    ", "\xe4\xb8", "func parseID() {}",
}

func randomText(rng *rand.Rand, most int) string {
	var b strings.Builder
	for range rng.IntN(most) {
		b.WriteString(scraps[rng.IntN(len(scraps))])
	}
	return b.String()
}

func randomItems(rng *rand.Rand, most, size int) []contextview.Item {
	items := make([]contextview.Item, rng.IntN(most+1))
	for i := range items {
		items[i] = contextview.Item{ID: fmt.Sprint("e", rng.IntN(60)), Label: randomText(rng, 2), Text: randomText(rng, size), Score: rng.Float64()}
	}
	return items
}

func counters(t testing.TB) (all []contextview.Counter) {
	for _, name := range []string{"o200k_base", "cl100k_base"} {
		counter, err := llm.NewCounter(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, counter)
	}
	return append(all, superadditive{})
}

// superadditive counts a whole as more than its parts, which real tokenizers do only now and then.
type superadditive struct{}

func (superadditive) Count(text string) int { return len(text)/4 + len(text)*len(text)/20_000 }

func TestNoViewIsOverBudget(t *testing.T) {
	const seed = 2026
	rng, all, built, cut := rand.New(rand.NewPCG(seed, 0)), counters(t), 0, 0
	for i := range 3000 {
		budget, counter := i%600, all[rng.IntN(len(all))]
		r := contextview.Request{
			Budget: budget, Reply: budget / 5, Overhead: rng.IntN(10), System: "You are careful.", Task: "Answer.", Output: "Text.",
			Entry:  &contextview.Item{ID: "e0", Text: randomText(rng, 4)},
			Pinned: randomItems(rng, 1, 3), Inputs: randomItems(rng, 2, 4), History: randomItems(rng, 4, 12), Retrieved: randomItems(rng, 6, 30),
		}
		v, err := contextview.Build(r, counter)
		if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
			continue
		}
		built++
		fail := func(problem string) {
			t.Fatalf("seed %d, view %d, budget %d: %s\n%s", seed, i, budget, problem, v.User)
		}

		if n := counter.Count(v.System) + counter.Count(v.User); n != v.Tokens || n+r.Reply+r.Overhead > budget {
			fail(fmt.Sprintf("it takes %d tokens and claims %d", n, v.Tokens))
		}
		if !utf8.ValidString(v.User) {
			fail("it is not UTF-8")
		}
		if again, _ := contextview.Build(r, counter); !reflect.DeepEqual(v, again) {
			fail("a second build differs")
		}
		account := map[string]int{}
		for _, p := range append(v.Included, v.Omitted...) {
			account[p.ID]++
			if p.Cut {
				cut++
			}
		}
		for _, items := range [][]contextview.Item{r.Pinned, r.Inputs, r.History, r.Retrieved} {
			for _, item := range items {
				if account[item.ID] != 1 {
					fail(item.ID + " is not accounted for exactly once")
				}
			}
		}
		if markers := strings.Count(v.User, "SOURCE:") + strings.Count(v.User, "EARLIER:") + 1; markers != len(v.Included) {
			fail("the markers do not match the account")
		}
	}
	if built < 2000 || cut < 200 {
		t.Errorf("only %d views were built and %d items cut, which proves little", built, cut)
	}
}

func TestCutLosesNothing(t *testing.T) {
	const seed = 7
	rng, all := rand.New(rand.NewPCG(seed, 0)), counters(t)
	for range 500 {
		text, limit, counter := strings.ToValidUTF8(randomText(rng, 40), ""), 4+rng.IntN(60), all[rng.IntN(len(all))]
		start, rest := contextview.Cut(text, limit, counter)
		if start+rest != text || counter.Count(start) > limit || !utf8.ValidString(start) || start == "" && text != "" {
			t.Fatalf("seed %d: Cut(%q, %d) = %q, %q", seed, text, limit, start, rest)
		}
	}
}
