package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

const withEmbeddings = "embeddings: {name: tiny, base_url: MODEL_URL, api_key_env: ''}\n"

// topic puts words for cars on one axis, and everything else on the other.
func topic(text string) []float32 {
	if strings.Contains(text, "automobile") || strings.Contains(text, "sedan") {
		return []float32{1, 0}
	}
	return []float32{0, 1}
}

func TestVectorsFindWhatWordsCannotAndAreMadeOnce(t *testing.T) {
	w := newWorld(t, withEmbeddings+solo("sees: {kinds: [passage]}, writes: {kind: answer}"), says("Yes."))
	var mu sync.Mutex
	asked := map[string]int{}
	w.model.Embed = func(text string) ([]float32, error) {
		mu.Lock()
		defer mu.Unlock()
		asked[text]++
		if len(text) > 1000 || strings.Contains(text, "poison") {
			return nil, errors.New("input is too large to process")
		}
		return topic(text), nil
	}
	huge := w.post(bb.Entry{Text: "A sedan manual. " + strings.Repeat("word ", 30_000)})
	w.post(bb.Entry{Text: "Kim drives a red sedan."})
	w.post(bb.Entry{Text: "Lee drives a blue sedan.", Scope: "other"})
	_, err := w.board.Import(w.ctx, bb.Import{Board: "b", Entries: []bb.Entry{{Kind: bb.KindPassage, Text: " "}}})
	w.must(err)
	poison := w.post(bb.Entry{Text: "Which poison is this?"})
	for i := range 300 {
		w.post(bb.Entry{Text: fmt.Sprint("Banana number ", i)})
	}
	var runs []bb.EntryID
	for range 4 {
		runs = append(runs, w.start(bb.Entry{Text: "Whose automobile?"}))
	}
	for _, id := range runs {
		w.wait(id)
	}
	w.run("Which poison?", bb.RunDone)

	receipts := w.receipts()
	reasons := map[bb.EntryID]string{}
	for _, p := range receipts[0].Included {
		reasons[p.ID] = p.Reason
	}
	if reasons[huge.ID] != "vector" || reasons[huge.ID+1] != "vector" || strings.Contains(receipts[0].Request, "Banana") || len(receipts[0].Notes) > 0 {
		t.Errorf("the view has %v, and notes %v", reasons, receipts[0].Notes)
	}
	w.wantIn("the view of an entry with no vector", receipts[4].Request, poison.Text)
	if asked["Banana number 299"] != 1 || asked["Lee drives a blue sedan."] != 0 || asked[""]+asked["(empty)"] != 0 {
		t.Errorf("a plain entry was sent %d times; or another scope's, or an empty one, was sent", asked["Banana number 299"])
	}
}

func TestAnEmbedderThatIsDownCostsNoTaskAndNoEntry(t *testing.T) {
	w := newWorld(t, withEmbeddings+solo("writes: {kind: answer}"), says("Yes."))
	var mu sync.Mutex
	failure := errors.New("out of memory")
	w.model.Embed = func(text string) ([]float32, error) {
		mu.Lock()
		defer mu.Unlock()
		return topic(text), failure
	}
	w.post(bb.Entry{Text: "Kim drives a red sedan."})
	w.run("Who drives?", bb.RunDone)
	r := w.receipts()[0]
	w.wantIn("the receipt", fmt.Sprint(r.Notes, r.Request), "out of memory", "red sedan")

	mu.Lock()
	failure = nil
	mu.Unlock()
	w.run("Whose automobile?", bb.RunDone)
	w.wantIn("the view once it is back", w.lastTask().User(), "red sedan")
}
