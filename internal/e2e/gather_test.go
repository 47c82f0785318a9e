//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/wire"
	"github.com/chilpan/chilpan/roles"
)

var (
	findingCount = flag.Int("findings", 24, "how many findings of 4 KB TestAGatherPastTheMessageLimit gathers")
	gatherLease  = flag.Duration("gather-lease", time.Minute, "the term of its leases, which is long for the sake of a busy machine")
)

// gatherers has a role of every kind gather the findings of a batch.
const gatherers = `
name: gatherers
result: answer
roles:
  finder: {when: {kind: item}, engine: external, writes: {kind: finding}}
  function: {when: {kind: goal, gather: finding}, engine: external, writes: {kind: answer}}
  worker: {when: {kind: goal, gather: finding}, engine: external, sees: {kinds: []}, writes: {kind: by_http}}
  assistant: {when: {kind: goal, gather: finding}, engine: external, sees: {kinds: []}, writes: {kind: by_mcp}}
  command:
    when: {kind: goal, gather: finding}
    command: [sh, -c, 'echo "{\"text\": \"$(($(tr , "\n" | grep -c "^\"kind\":\"finding\"")))\"}"']
    sees: {kinds: []}
    timeout: 1h
    writes: {kind: by_command}
  model:
    when: {kind: goal, gather: finding}
    task: Count the leaks.
    sees: {kinds: []}
    writes: {kind: by_model}
`

var leaks = regexp.MustCompile(`Leaks: (\d+)\.`)

// addLeaks plays a model that adds up what it is shown, so that a lost or doubled finding shows in the last sum.
func addLeaks(r llmtest.Request) llmtest.Reply {
	sum := 0
	for _, m := range leaks.FindAllStringSubmatch(r.User(), -1) {
		sum += got(strconv.Atoi(m[1]))
	}
	return llmtest.Reply{Text: fmt.Sprintf("Leaks: %d.", sum), NoUsage: true}
}

// measured waits for a process however long it takes, and logs what it used. Linux starts a process's
// peak at that of this test, so a small one seems larger than it was.
func (p *process) measured() *process {
	p.t.Helper()
	start := time.Now()
	<-p.done
	used := p.cmd.ProcessState
	p.t.Logf("%.50s: waited %s, %s of CPU, peak resident set %d (kB on Linux)", p, time.Since(start).Round(time.Millisecond),
		(used.UserTime() + used.SystemTime()).Round(time.Millisecond), used.SysUsage().(*syscall.Rusage).Maxrss)
	return p.exits(0)
}

func TestAGatherPastTheMessageLimit(t *testing.T) {
	s, n := newSite(t).withModel(addLeaks).with("CHILPAN_TOKEN=chosen"), *findingCount
	s.write("team.yaml", gatherers)
	s.write("sites.csv", "site\n"+strings.Repeat("Pump\n", n))
	// A few findings of the first run are padded with tags, which travel with them and cost no model anything.
	text := "Leaks: 1." + strings.Repeat(" The pump at this site needs a new seal.", 100)
	padding := slices.Repeat([]string{strings.Repeat(".", 1000)}, max(wire.MaxBody/n-len(text)+1000, 0)/1000)

	server := s.serve("--http", ":0", "--json", "--lease", gatherLease.String()).prints(`\n`)
	api := decode[map[string]any](t, server.stdout.String())["url"].(string) + "/api/v1"
	board := got(bb.NewClient(bb.Options{Dir: filepath.Join(s.dir, bb.DefaultDir)}))
	defer board.Close()
	agent := got(roles.NewAgent(got(roles.Parse("team.yaml", []byte(gatherers))), roles.AgentOptions{
		Roles: []string{"finder", "function"}, Slots: 64,
		Funcs: map[string]roles.Func{
			"finder": func(_ context.Context, w *roles.Work) ([]bb.Entry, error) {
				finding := bb.Entry{Text: text, Cites: []bb.EntryID{w.Entry.ID}}
				if w.Entry.Run == 1 {
					finding.Tags = padding
				}
				return []bb.Entry{finding}, nil
			},
			"function": func(ctx context.Context, w *roles.Work) ([]bb.Entry, error) {
				start := time.Now()
				inputs, err := w.Inputs(ctx)
				t.Logf("a function had its inputs in %s", time.Since(start))
				answer := bb.Entry{Text: fmt.Sprint(countWhole(inputs, text)), Cites: []bb.EntryID{w.Entry.ID}}
				for _, e := range inputs {
					answer.Cites = append(answer.Cites, e.ID)
				}
				return []bb.Entry{answer}, err
			},
		},
	}))
	ctx, stop := context.WithCancel(t.Context())
	worked := make(chan error)
	go func() { worked <- agent.Work(ctx, board) }()
	defer func() { stop(); must(t, <-worked) }()

	// finish works the roles that p has no agent for, and checks what every role made of the findings.
	finish := func(p *process, run string) {
		t.Helper()
		var lease protocol.Lease
		for lease.Fence.Task == 0 && !p.ended() {
			postJSON(t, api+"/leases?wait=1", `{"id": "w", "team": "gatherers", "roles": ["worker"]}`, &lease)
		}
		_, stopRenewing := protocol.Of(board).KeepAlive(ctx, lease)
		defer stopRenewing()
		var input struct{ Inputs []bb.Entry }
		path, token := api+"/leases/"+lease.Fence.Task.String(), fmt.Sprintf(`{"token": %d`, lease.Fence.Token)
		start := time.Now()
		postJSON(t, path+"/input", token+"}", &input)
		t.Logf("an HTTP worker had its inputs in %s", time.Since(start))
		postJSON(t, path+"/finish", fmt.Sprintf(`%s, "entries": [{"text": "%d"}]}`, token, countWhole(input.Inputs, text)), nil)

		editor := s.editor("--team", "team.yaml")
		name := editor.ask("lease", arguments{"run": run, "role": "assistant"}, `Lease (\S+) .*Leaks: 1\..*Cut or left out for room`)
		editor.ask("complete", arguments{"lease": name, "text": fmt.Sprint(n)}, "")
		must(t, editor.stdin.Close())
		editor.measured()

		report := decode[struct{ Sources []bb.Source }](t, p.measured().stdout.String())
		if len(report.Sources) != n+1 {
			t.Errorf("the result has %d sources, want the goal and %d items", len(report.Sources), n)
		}
		for _, kind := range []string{"answer", "by_http", "by_command", "by_model"} {
			match(t, list[bb.Entry](s, "ls", "--run", run, "--kind", kind)[0].Text, fmt.Sprintf(`^(Leaks: )?%d\.?$`, n))
		}
	}
	finish(s.start("coordinator", "run", "--json", "--team", "team.yaml", "--each", "sites.csv", "Which pumps leak?"), "e1")

	measured := func(args ...string) string { return s.start("coordinator", args...).measured().stdout.String() }
	lastFinding := func() string {
		return got(protocol.Collect(board.Entries(ctx, bb.Filter{Kinds: []string{"finding"}, Newest: true, Limit: 1})))[0].ID.String()
	}
	calls, last := list[bb.Call](s, "calls"), lastFinding()
	match(t, measured("show", calls[len(calls)-1].ID.String(), "--entry", last), "condensed into digest")
	match(t, measured("why", "--role", "model", "e1"), "it did run")
	match(t, measured("trace", "e1"), last)
	measured("replay", "--team", "team.yaml", "e1")
	match(t, s.script("coordinator export --run e1 --kind finding | wc -l").measured().stdout.String(), fmt.Sprintf(`^ *%d$`, n))

	rerun := s.start("coordinator", "rerun", "--json", "--team", "team.yaml", "e1")
	finish(rerun, match(t, rerun.says(`^run e\d+`).stderr.String(), `^run (e\d+)`))
	last = lastFinding()
	s.run("retract", last)
	match(t, measured("stale", "--json"), last)
	server.interrupt().measured()
}

func countWhole(entries []bb.Entry, text string) (n int) {
	for _, e := range entries {
		if e.Text == text {
			n++
		}
	}
	return n
}

// postJSON requires a request to the HTTP API to succeed, and decodes any answer.
func postJSON(t *testing.T, url, body string, into any) {
	t.Helper()
	eventually(t, "the coordinator to answer", func() bool { return tryPostJSON(t, url, body, into) })
}

// tryPostJSON reports false if the coordinator is too busy, as it may be with the write that starts a large gather.
func tryPostJSON(t *testing.T, url, body string, into any) bool {
	t.Helper()
	request := got(http.NewRequestWithContext(t.Context(), "POST", url, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer chosen"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		must(t, json.NewDecoder(response.Body).Decode(into))
	case http.StatusNoContent:
	case http.StatusServiceUnavailable:
		return false
	default:
		var problem any
		_ = json.NewDecoder(response.Body).Decode(&problem) // the status may be all that there is
		t.Fatalf("%s: %s %v", url, response.Status, problem)
	}
	return true
}
