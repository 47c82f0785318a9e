//go:build realmodel && unix

package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// filesystemServer declares the tool "files": the reference server, on a folder with one note.
func filesystemServer(t *testing.T, keys string) (declaration, dir string) {
	program := os.Getenv("CHILPAN_TEST_MCP_FILESYSTEM")
	if program == "" {
		t.Fatal("set CHILPAN_TEST_MCP_FILESYSTEM to the path of mcp-server-filesystem, which .ci/run installs from npm")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "note.txt"), []byte("The parrot is called Biscuit."), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("tools: {files: {mcp: {command: [%q, %q]}, %s}}\n", program, dir, keys), dir
}

func TestRealModelFilesystemServer(t *testing.T) {
	files, dir := filesystemServer(t, "never_when: the path would be a guess")
	note := fmt.Sprintf(`{"path":%q`, filepath.Join(dir, "note.txt"))
	w := newWorld(t, files+solo("tools: [files], writes: {kind: answer, cite: true}"), inTurn(
		asks("read_text_file", note+"}",
			"read_text_file", note+`,"encoding":"utf8"}`,
			"read_text_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(dir, "missing.txt")),
			"edit_file", note+`,"edits":[{"oldText":"Biscuit","newText":"Toast"}]}`),
		llmtest.Reply{Text: `It said "The parrot is called Biscuit" [e3].`}))
	w.run("Rename the parrot.", bb.RunDone)

	w.wantResults("called Biscuit.$", `not run.*must not have "encoding"`, "failed.*ENOENT", "called Toast")
	w.wantWithin(8000)
	text, err := os.ReadFile(filepath.Join(dir, "note.txt"))
	w.must(err)
	w.wantIn("the note", string(text), "Toast")
}

// A weak model may call nothing. Whatever it does, each request is taken and within its budget.
func TestRealModelTools(t *testing.T) {
	l := newLedger(t)
	w := realWorld(t, realTeam+l.tool("echo A kettle costs 41 euros.", "use_when: a price is asked")+
		solo("budget: 900, attempts: 1, turns: 2, tools: [act], writes: {kind: answer}"))
	w.finish("What does a kettle cost?")

	if intents, results := w.entries(bb.KindToolCall), w.entries(bb.KindToolResult); len(intents) != len(results) {
		t.Errorf("%d calls have %d results", len(intents), len(results))
	}
	w.wantIn("the first request", w.receipts()[0].Request, `"tools":[`, "Use it when a price is asked.")
}
