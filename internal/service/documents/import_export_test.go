package documents

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

func (f fixture) post(e blackboard.Entry) entryID {
	f.Helper()
	if e.Board == "" {
		e.Board = boardName
	}
	e, err := f.client.Post(f.Context(), blackboard.Write{Entry: e})
	must(f.T, err)
	return e.ID
}

func (f fixture) export(history bool) string {
	var b strings.Builder
	for _, e := range f.entries(history) {
		line, err := plainjson.Marshal(e)
		must(f.T, err)
		fmt.Fprintf(&b, "%s\n", line)
	}
	return b.String()
}

func (f fixture) importText(board, text string) Report {
	f.Helper()
	f.write("export.jsonl", text)
	report, err := Import(f.Context(), f.client, Options{Board: board}, "export.jsonl")
	must(f.T, err)
	return report
}

// linkedBoard has every sort of link, in entries e1 to e10.
func linkedBoard(t *testing.T) fixture {
	f := start(t)
	passage := f.post(blackboard.Entry{Kind: "passage", Text: "Cite as [e1].", Source: "a.md", Line: 3})
	old := f.post(blackboard.Entry{Kind: "fact", Key: "owner", Text: "Kim"})
	f.post(blackboard.Entry{Kind: "fact", Key: "owner", Text: "Lee"})
	gone := f.post(blackboard.Entry{Kind: "fact", Key: "city", Text: "Busan"})
	_, err := f.client.Retract(f.Context(), gone)
	must(t, err)
	f.post(blackboard.Entry{Kind: "fact", Key: "city", Text: "Seoul"})
	goal := f.post(blackboard.Entry{Kind: "goal", Text: "Who?", Scope: "acme"})
	answer := f.post(blackboard.Entry{
		Kind: "answer", Text: "Kim [e1, e2].", Parent: goal, Cites: []entryID{passage, old},
		Data: json.RawMessage(`{"z":"[e6]","n":12345678901234567890}`),
	})
	_, err = f.client.Import(f.Context(), blackboard.Import{Board: boardName, Entries: []blackboard.Entry{
		{Kind: "episode", System: true, Text: "Asked [e6].", Scope: "acme", Covers: []entryID{goal, answer}},
		{Kind: "note", Text: "A twin."}, {Kind: "note", Text: "A twin."},
	}})
	must(t, err)
	return f
}

func TestExportComesBackWithItsLinks(t *testing.T) {
	from := linkedBoard(t)
	want, export := from.entries(true), from.export(true)
	to := start(t)
	for range 20 {
		to.post(blackboard.Entry{Board: "other", Kind: "note", Text: "It takes an id."})
	}
	for i := range want {
		want[i].ID += 20
	}
	want[1].ReplacedBy = 23
	want[6].Parent, want[6].Cites, want[6].Text = 26, []entryID{21, 22}, "Kim [e21, e22]."
	want[6].Data = json.RawMessage(`{"z":"[e26]","n":12345678901234567890}`)
	want[7].Covers, want[7].Text = []entryID{26, 27}, "Asked [e26]."

	// The first is cut short, as by an interruption, and the last is as PowerShell saves it.
	head := strings.Join(strings.SplitAfter(export, "\n")[:9], "")
	for _, text := range []string{head, export, inUTF16(strings.ReplaceAll(export, "\n", "\r\n"), unicode.LittleEndian, unicode.UseBOM)} {
		if report := to.importText(boardName, text); report.Skipped != nil {
			t.Fatal(report.Skipped)
		}
	}
	got := to.entries(true)
	for i := range min(len(got), len(want)) {
		got[i].Seq, got[i].Ended = want[i].Seq, want[i].Ended
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLinksOutOfAnExport(t *testing.T) {
	home := linkedBoard(t)
	export := home.export(false) // without the e2 that the answer cites
	if report := home.importText(boardName, export); report.Unchanged != 8 || report.Added+report.Replaced > 0 {
		t.Errorf("its own export changed the board: %+v", report)
	}
	home.importText("copy", export)
	if e, err := home.client.Entry(t.Context(), 15); err != nil || e.Text != "Kim [e11, e2]." || len(e.Cites) != 2 {
		t.Errorf("in the same space, the answer is %+v, %v", e, err)
	}

	away := start(t)
	report := away.importText(boardName, export)
	if e := away.entries(false)[4]; e.Text != "Kim [e1, e?]." || len(e.Cites) != 1 {
		t.Errorf("in another space, the answer is %+v", e)
	}
	if len(report.Skipped) != 1 || !strings.HasPrefix(report.Skipped[0].Reason, "1 of its links") {
		t.Errorf("the lost link is reported as %+v", report.Skipped)
	}
}

func TestExportWithABadLineWritesNothing(t *testing.T) {
	export := linkedBoard(t).export(true)
	to := start(t)
	report := to.importText(boardName, export[:len(export)-9])
	boards, err := to.client.Boards(t.Context())
	if err != nil || len(boards) > 0 || len(report.Skipped) != 1 || !report.Skipped[0].Failed || !strings.HasPrefix(report.Skipped[0].Reason, "export.jsonl:10: ") {
		t.Errorf("got %+v, boards %v, %v", report, boards, err)
	}
}
