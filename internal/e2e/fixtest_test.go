//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// newFixTestSite returns a copy of examples/fix-test, with its tools built as its README says.
func newFixTestSite(t *testing.T) site {
	t.Helper()
	s := newSite(t)
	example := filepath.Join(moduleRoot, "examples", "fix-test")
	must(t, os.CopyFS(s.dir, os.DirFS(example)))
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	s = s.with("GOCACHE=" + strings.TrimSpace(string(cache)))
	s.shell(match(t, s.exampleFile("README.md"), `&& (go build .*)$`)).exits(0)
	return s
}

// exampleFile returns the text of one of the site's files.
func (s site) exampleFile(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	must(s.t, err)
	return string(text)
}

// A puppet is a model whose replies the test gives one by one, having read each request.
type puppet struct {
	t        *testing.T
	requests chan llmtest.Request
	replies  chan llmtest.Reply
}

func newPuppet(t *testing.T) puppet {
	return puppet{t, make(chan llmtest.Request, 1), make(chan llmtest.Reply, 1)}
}

func (p puppet) script(r llmtest.Request) (reply llmtest.Reply) {
	p.requests <- r
	select {
	case reply = <-p.replies:
	case <-r.Context.Done():
	}
	return reply
}

// next waits for a request.
func (p puppet) next() llmtest.Request {
	p.t.Helper()
	eventually(p.t, "a call to the model", func() bool { return len(p.requests) > 0 })
	return <-p.requests
}

// ask answers the last request with a tool call.
func (p puppet) ask(tool, arguments string) {
	p.replies <- llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: tool, Arguments: arguments}}}
}

// call asks for a tool, and returns its result as the next request shows it.
func (p puppet) call(tool, arguments string) string {
	p.t.Helper()
	p.ask(tool, arguments)
	for _, m := range slices.Backward(p.next().Messages) {
		if m.Role == "tool" {
			return m.Content
		}
	}
	return ""
}

// editArguments has its keys in order and no spaces, which is how a tool is given them.
func editArguments(path, from, to string) string {
	arguments, _ := json.Marshal(map[string]string{"path": path, "old": from, "new": to}) // strings always encode
	return string(arguments)
}

// watchedTools stands in for the example's program. It adds each edit's key and arguments to a
// ledger. If there is a file named hold, it makes the edit and then hangs without answering.
const watchedTools = `#!/bin/sh
[ "$1" = edit ] || exec ./real-tools "$@"
printf '%s ' "$CHILPAN_IDEMPOTENCY_KEY" >>ledger
tee -a ledger | ./real-tools edit || exit
[ ! -e hold ] || { touch held; exec sleep 120; }
`

func TestFixTestExampleSurvivesAReversalAndAKill(t *testing.T) {
	s := newFixTestSite(t)
	must(t, os.Rename(filepath.Join(s.dir, "tools"), filepath.Join(s.dir, "real-tools")))
	must(t, os.WriteFile(filepath.Join(s.dir, "tools"), []byte(watchedTools), 0o700))
	shipped := s.exampleFile("module/merge.go")
	model := newPuppet(t)
	s = s.withModel(model.script)

	// Leases are long while an agent works, so that a busy machine loses none.
	server := s.serve("--lease", "2m")
	doomed := s.agent()
	run := s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Make the tests pass.")
	model.next()

	const firstFailure = `--- FAIL: TestFree/a_call_during_a_workshop\n +free_test.go:\d+: .* want \[\{9 10\} \{15 17\}\]$`
	failed := model.call("test", "{}")
	match(t, failed, "exit status 1")
	match(t, failed, firstFailure)
	match(t, model.call("list", "{}"), `^merge\.go$`)
	shown := model.call("read", `{"path":"merge.go"}`)
	if !strings.Contains(shown, shipped) {
		t.Fatalf("the model is not shown the file as it is:\n%s", shown)
	}

	// The text has two lines, so an edit succeeds only if the prompt kept the indentation of both.
	broken := match(t, shown, `^.*\.End = s\.End\n.*$`)
	wrong := strings.Replace(broken, "s.End", "s.Start", 1)
	right := strings.Replace(broken, "s.End", "max(merged[last].End, s.End)", 1)
	mistake, reversal, fix := editArguments("merge.go", broken, wrong), editArguments("merge.go", wrong, broken), editArguments("merge.go", wrong, right)
	edit := func(arguments, want string) {
		t.Helper()
		match(t, model.call("edit", arguments), `\ASOURCE: (?s:.*)Replaced the text`)
		if diff := cmp.Diff(strings.Replace(shipped, broken, want, 1), s.exampleFile("module/merge.go")); diff != "" {
			t.Fatalf("merge.go (-want +got):\n%s", diff)
		}
	}
	edit(mistake, wrong)
	match(t, model.call("test", "{}"), `--- FAIL: TestFree/overlapping$`)
	edit(reversal, broken)
	match(t, model.call("test", "{}"), `--- FAIL: TestFree\n +`+firstFailure) // and no other
	edit(mistake, wrong)                                                      // the very same call runs again

	s.write("hold", "")
	model.ask("edit", fix)
	eventually(t, "the edit to be made", func() bool { _, err := os.Stat(filepath.Join(s.dir, "held")); return err == nil })
	doomed.kill()
	must(t, os.Remove(filepath.Join(s.dir, "hold")))
	server.interrupt().exits(0)
	server = s.serve("--lease", "100ms")
	run.exits(3).says("waiting")

	ask := list[bb.Ask](s, "inbox")[0]
	if ask.Reason != bb.AskUnknown || ask.Tool != "edit" || string(ask.Arguments) != fix {
		t.Fatalf("the inbox has %+v, want the edit %s", ask, fix)
	}
	s.shell(match(t, s.exampleFile("README.md"), `^(coordinator inbox .*)$`)).exits(0).prints("may have run: edit").prints(ask.Key)
	server.interrupt().exits(0)
	s.serve("--lease", "2m")
	s.shell(match(t, s.exampleFile("README.md"), `^(coordinator reply .*)$`)).exits(0)

	s.agent()
	match(t, model.next().Prompt(), `A person reports this outcome: The edit was made\.`)
	match(t, model.call("edit", fix), `\ANothing ran`)
	match(t, model.call("read", `{"path":"merge.go"}`), `max\(`) // and not the result saved before the kill
	match(t, model.call("test", "{}"), `The tests pass\.`)
	model.replies <- llmtest.Reply{Text: "A short meeting cut a longer one short."}
	s.shell(match(t, s.exampleFile("README.md"), `^(coordinator run .*--resume.*)$`) + " --slots 0").exits(0).prints(`^A short meeting cut a longer one short\.$`)

	var keys, edits []string
	for line := range strings.Lines(s.exampleFile("ledger")) {
		key, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
		keys, edits = append(keys, key), append(edits, arguments)
	}
	if diff := cmp.Diff([]string{mistake, reversal, mistake, fix}, edits); diff != "" {
		t.Fatalf("the edits that ran (-want +got):\n%s", diff)
	}
	if keys[3] != ask.Key || len(slices.Compact(slices.Sorted(slices.Values(keys)))) != len(keys) {
		t.Errorf("the edits had the keys %q, want all different and the last %s", keys, ask.Key)
	}
	s.shell("go test -C module ./...").exits(0)
}

func TestFixTestExampleIsNotDoneWhileTestsFail(t *testing.T) {
	s := newFixTestSite(t)
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "The tests pass now."} })
	s = s.with("OPENAI_BASE_URL=" + model.URL)
	s.run("check", "team.yaml")
	s.shell(match(t, s.exampleFile("README.md"), `^(coordinator run .*")$`)).exits(3).says("escalated").says("the tests still fail after three rounds")

	requests := model.Requests()
	if len(requests) != 3 {
		t.Fatalf("the fixer had %d rounds, want 3", len(requests))
	}
	match(t, requests[1].User(), "FAIL: TestFree/a_call_during_a_workshop")
}

func TestFixTestExampleToolsRefuse(t *testing.T) {
	s := newFixTestSite(t)
	s.write("outside.go", "package outside\n")
	s.write("module/overlap.go", "package calendar // aaa\n")
	must(t, os.Symlink("../outside.go", filepath.Join(s.dir, "module", "escape.go")))
	must(t, os.Symlink("free_test.go", filepath.Join(s.dir, "module", "alias.go")))
	files := func() string {
		return s.shell("cksum outside.go $(find module ! -type d | sort)").exits(0).stdout.String()
	}
	before := files()

	for _, c := range []struct{ tool, path, old, want string }{
		{"read", "../outside.go", "", "escapes"},
		{"read", filepath.Join(s.dir, "outside.go"), "", "escapes"},
		{"read", "escape.go", "", "escapes"},
		{"read", "absent.go", "", "no such file.*a path that list shows"},
		{"edit", "../outside.go", "package", "escapes"},
		{"edit", "escape.go", "package", "escapes"},
		{"edit", "free_test.go", "package", "may not be changed"},
		{"edit", "free_TEST.go", "package", "may not be changed"},
		{"edit", "go.mod", "module", "may not be changed"},
		{"edit", "alias.go", "package", "not a regular file"},
		{"edit", "merge.go", "    return merged", "not in merge.go"},
		{"edit", "merge.go", "merged[last].End", "more than once"},
		{"edit", "overlap.go", "aa", "more than once"},
		{"edit", "merge.go", "changed", "the same"},
	} {
		s.write("call.json", editArguments(c.path, c.old, "changed"))
		s.shell("./tools " + c.tool + " <call.json").exits(1).says(c.want)
	}
	if diff := cmp.Diff(before, files()); diff != "" {
		t.Errorf("a refused call changed the files (-before +after):\n%s", diff)
	}
}
