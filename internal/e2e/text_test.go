//go:build unix

package e2e

import (
	"strings"
	"testing"
	"unicode"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// Each command here is a coordinator of its own, so each is a restart.
func TestNoEntryMakesABoardUnusable(t *testing.T) {
	s := newSite(t).withModel(func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Fine.", NoUsage: true} })
	s.write("team.yaml", "name: one\nresult: answer\nroles:\n  writer: {when: {kind: goal}, task: Answer., writes: {kind: answer}}\n")
	s.run("post", "--board", "b", "--kind", "passage", "The marker <|endoftext|> ends a text.")
	s.run("post", "--board", "b", "--kind", "passage", "marker "+strings.Repeat("a", 100_000))
	for _, call := range []string{"c1", "c2"} {
		match(t, s.run("run", "--team", "team.yaml", "--board", "b", "What is the marker <|endoftext|>?"), `\AFine.\n\z`)
		receipt := list[bb.Receipt](s, "show", call)[0]
		match(t, receipt.Request, "ends a text")
		if receipt.Tokens > receipt.Budget {
			t.Errorf("call %s has %d tokens, over its budget of %d", call, receipt.Tokens, receipt.Budget)
		}
	}
	match(t, s.run("view", "--board", "b", "--budget", "500", "marker"), "ends a text")
}

func TestControlSequencesNeverReachTheTerminal(t *testing.T) {
	const text = "alarm \x1b[2J\x1b]0;title\a \u009b31m \r\b\x7f \u202e \x1bP end"
	s := newSite(t)
	s.write("docs/\x1b[2Jname.md", "alarm")
	s.write("docs/notes.md", "# Alarm \x1b[2J\n\n"+strings.Repeat("The alarm rings. ", 20)+text)
	s.write("team.yaml", `
name: noisy
roles:
  crasher: {when: {kind: goal}, command: [sh, -c, 'cat docs/notes.md >&2; exit 1'], attempts: 1, writes: {kind: answer}}
`)
	s.run("post", "--board", "b", "--kind", "passage", text)
	for _, c := range []struct {
		code int
		args []string
	}{
		{0, []string{"ls"}},
		{0, []string{"show", "e1"}},
		{0, []string{"show", "e1", "--json"}},
		{0, []string{"search", "--board", "b", "alarm"}},
		{0, []string{"view", "--board", "b", "alarm"}},
		{0, []string{"watch", "--limit", "1"}},
		{0, []string{"run", "--board", "b", "--docs", "docs", text}},
		{1, []string{"run", "--team", "team.yaml", "--log", "debug", text}},
		{0, []string{"tasks"}},
		{0, []string{"runs"}},
	} {
		p := s.start("coordinator", c.args...).exits(c.code)
		shown := p.stdout.String() + p.stderr.String()
		if strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && unicode.IsControl(r) || r == '\u202e' }) {
			t.Errorf("%q shows control characters: %q", c.args, shown)
		}
		match(t, shown, `\bend\b`)
	}
	if stored := list[bb.Entry](s, "show", "e1")[0].Text; stored != text {
		t.Errorf("--json gives %q, want the text as it was posted", stored)
	}
}
