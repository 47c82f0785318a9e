package agent_test

import (
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAViewOf200000TokensAndItsReceipt(t *testing.T) {
	w := newWorld(t, solo("budget: 260000, writes: {kind: answer}"), says("Yes."))
	batch := bb.Import{Board: "b"}
	for i := range 1300 {
		text := fmt.Sprint("Lease ", i, strings.Repeat(fmt.Sprint(" agreements between organizations terminate automatically after paragraph ", i), 20))
		batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindPassage, Text: text})
	}
	_, err := w.board.Import(w.ctx, batch)
	w.must(err)

	w.run("When do lease agreements terminate?", bb.RunDone)
	w.wantCalls("task:done")
	w.wantWithin(260_000)
	r := w.receipts()[0]
	t.Logf("%d tokens and %d entries, in a request of %d bytes", r.Tokens, len(r.Included), len(r.Request))
	if r.Tokens < 200_000 || len(r.Request) <= 1<<20 {
		t.Error("the view is under 200,000 tokens, or fits one NATS message")
	}
}
