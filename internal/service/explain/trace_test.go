package explain

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// shape writes trees as in e1(t1(c1 e2)).
func shape(trees ...*Node) string {
	var words []string
	for _, n := range trees {
		word := n.ID
		if n.Line > 0 {
			word += fmt.Sprintf("@%s:%d", n.Source, n.Line)
		}
		if len(n.Children) > 0 {
			word += "(" + shape(n.Children...) + ")"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestTraceGoesBothWays(t *testing.T) {
	f := newFixture(t)
	passage := f.post(bb.Entry{Board: "docs", Text: "Otters eat.", Source: "otters.md", Line: 3})
	must(f.Start(f.ctx, newRules(), bb.Entry{Kind: "goal", Text: "Go."}))
	f.finish(f.lease("planner"), writes(bb.Entry{Text: "one"}, bb.Entry{Text: "two"}))
	var findings []bb.EntryID
	for range 2 {
		l, usage := f.lease("worker"), bb.Usage{Calls: 1, PromptTokens: 70, CompletionTokens: 30, Cost: 0.5}
		call := must(f.Reserve(f.ctx, l.Fence, bb.Receipt{Call: bb.Call{Purpose: "task", Budget: 100, Reserved: usage}}))
		must(0, f.Settle(f.ctx, protocol.Settlement{Call: call, State: bb.CallDone, Usage: usage}))
		findings = append(findings, f.finish(l, writes(bb.Entry{Text: "found", Cites: []bb.EntryID{passage}}))...)
	}
	f.finish(f.lease("writer"), writes(bb.Entry{Text: "So.", Cites: findings}))

	for id, want := range map[string]string{ // tree | sources | cited by
		"e2": "e2(t1(e3(t3(c1 e5)) e4(t4(c2 e6))) t2(e7)) |  | ",
		"e7": "e2(t2(e7)) | e7(e5(e1@otters.md:3) e6(e1@otters.md:3)) | ",
		"e5": "e2(t1(e3(t3(c1 e5)))) | e5(e1@otters.md:3) | e7",
		"t4": "e2(t1(e4(t4(c2 e6)))) | e6(e1@otters.md:3) | ",
		"c1": "e2(t1(e3(t3(c1 e5)))) | e5(e1@otters.md:3) | ",
		"e1": "e1@otters.md:3 |  | e5(e7) e6(e7)",
	} {
		l := must(Trace(f.ctx, f.Client.Client, id))
		if got := shape(l.Tree) + " | " + shape(l.Sources...) + " | " + shape(l.CitedBy...); got != want {
			t.Errorf("trace %s = %s, want %s", id, got, want)
		}
	}
	if task := must(Trace(f.ctx, f.Client.Client, "t3")).Tree.Children[0].Children[0].Children[0]; task.Usage.Tokens() != 100 || task.Usage.Cost != 0.5 {
		t.Errorf("the task spent %+v", task.Usage)
	}
	for id, want := range map[string]error{"x1": bb.ErrInvalid, "e0": bb.ErrNotFound, "t99": bb.ErrNotFound, "c99": bb.ErrNotFound} {
		if _, err := Trace(f.ctx, f.Client.Client, id); !errors.Is(err, want) {
			t.Errorf("trace %s fails with %v, want %v", id, err, want)
		}
	}
}
