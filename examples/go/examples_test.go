package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestExamples(t *testing.T) {
	model := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if last := r.Messages[len(r.Messages)-1]; last.Role == "tool" {
			return llmtest.Reply{Text: regexp.MustCompile(`\d+ euros`).FindString(last.Content)}
		}
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "price", Arguments: `{"sku": "KB-7"}`}}}
	})
	bin, page := t.TempDir(), read(t, "../../docs/guides/go.md")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, want := range map[string]string{"function": "HELLO, BOARD\n", "tool": "49 euros\n", "budget": budgetOutput} {
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name))
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=")
		if err := os.CopyFS(cmd.Dir, os.DirFS(name)); err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
			t.Errorf("%s printed %q (%v), want %q", name, out, err, want)
		}
	}

	all := read(t, "function/main.go") + read(t, "tool/main.go") + read(t, "tool/team.yaml") + read(t, "budget/main.go") + budgetOutput
	blocks := regexp.MustCompile("(?s)```(?:go|yaml|text)\n(.*?)```").FindAllStringSubmatch(page, -1)
	for _, block := range blocks {
		if !strings.Contains(all, block[1]) {
			t.Errorf("no example has this block of docs/guides/go.md:\n%s", block[1])
		}
	}
	if len(blocks) == 0 {
		t.Error("docs/guides/go.md shows no example")
	}
}

const budgetOutput = `## Sources
SOURCE: [refunds] | Refunds reach your card within five working days.

SOURCE: [returns] | Goods may be returned for thirty days.

## Task
How long do refunds take?
left out: shipping (no room after better hits)
`

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
