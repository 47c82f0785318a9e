package web

import (
	"os"
	"path/filepath"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/origin"
)

func TestChangedFilesAreFoundOnlyForATokenWithoutBounds(t *testing.T) {
	dir, files := t.TempDir(), t.TempDir()
	g := newRig(t, Options{Dir: dir})
	docs, bills := filepath.Join(files, "terms.md"), filepath.Join(files, "bills.csv")
	g.must(os.WriteFile(docs, []byte("Thirty days."), 0o600))
	g.must(os.WriteFile(bills, []byte("who,owes\nAnn,5\n"), 0o600))
	mirror, err := documents.BoardFor(docs)
	g.must(err)
	_, err = documents.Sync(g.ctx, g.board, documents.Options{Board: mirror}, docs)
	g.must(err)
	start := func(o origin.Origin) string {
		rules := bb.Rules{Team: "t", Roles: []bb.Role{{Name: "r", When: []string{bb.KindGoal}, Writes: "answer", Person: &bb.Contract{}}}}
		run, err := g.board.Start(g.ctx, rules, bb.Entry{Board: "b", Kind: bb.KindGoal, Text: "Go."})
		g.must(err)
		g.post("/tasks/"+g.get("/inbox").at("items.0.id")+"/reply", `{"text": "Done."}`)
		g.must(origin.Save(dir, run, o))
		return run.ID.String()
	}
	ofDocs := start(origin.Origin{Docs: docs})
	g.get("/stale/files").has("items.#", "0")

	ofItems := start(origin.Origin{Each: []string{bills}, Dir: files})
	g.must(os.WriteFile(docs, []byte("Ten days."), 0o600))
	page := g.get("/stale/files?limit=1").has("items.*.run", ofDocs).has("items.0.unread_docs.0", "terms.md")
	g.get("/stale/files?cursor="+page.at("next")).has("items.*.run", ofItems).has("items.0.stale.0.state", "added").says("Ann")
	g.do(403, "GET /stale/files", "", g.mint("bound", "b", "", bb.RightAdmin))

	g.must(os.Remove(bills))
	g.get("/stale/files?run=" + ofItems).says(`"problem"`)
}
