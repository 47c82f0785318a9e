//go:build unix

package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// withModel points the site's commands at a scripted model.
func (s site) withModel(script func(llmtest.Request) llmtest.Reply) site {
	return s.with("OPENAI_BASE_URL=" + llmtest.New(s.t, script).URL)
}

// A gate is a model that keeps every call waiting until it is opened. It holds a
// run in mid-task for as long as a test needs.
type gate struct {
	t      *testing.T
	text   string
	calls  atomic.Int64
	opened chan struct{}
}

func newGate(t *testing.T, text string) *gate {
	return &gate{t: t, text: text, opened: make(chan struct{})}
}

func (g *gate) script(r llmtest.Request) llmtest.Reply {
	g.calls.Add(1)
	select {
	case <-g.opened:
	case <-r.Context.Done():
	}
	return llmtest.Reply{Text: g.text, NoUsage: true}
}

// reached waits until n calls have arrived.
func (g *gate) reached(n int64) {
	g.t.Helper()
	eventually(g.t, "calls to the model", func() bool { return g.calls.Load() >= n })
}

func (g *gate) open() { close(g.opened) }

// fanOut is a team that makes three parts of a goal, asks the model about each, and
// answers once. Attempts are many, because a busy machine loses short leases.
const fanOut = `
name: fan
result: answer
roles:
  splitter:
    when: {kind: goal}
    command: [printf, '{"text": "part %s"}\n', one, two, three]
    writes: {kind: part, many: 3}
    attempts: 20
  worker:
    when: {kind: part}
    task: Work on the part.
    writes: {kind: finding}
    attempts: 20
  joiner:
    when: {kind: goal, gather: finding}
    command: [echo, '{"text": "joined"}']
    writes: {kind: answer}
    attempts: 20
`

// landedOnce requires that a run of fanOut wrote each entry exactly once.
func (s site) landedOnce(run, finding string) {
	s.t.Helper()
	counts := map[string]int{}
	for _, e := range list[struct{ Kind, Text string }](s, "ls", "--history", "--run", run) {
		if counts[e.Kind]++; e.Kind == "finding" && e.Text != finding {
			s.t.Errorf("a finding says %q, want %q", e.Text, finding)
		}
	}
	if counts["part"] != 3 || counts["finding"] != 3 || counts["answer"] != 1 {
		s.t.Errorf("run %s wrote %v, want 3 parts, 3 findings and 1 answer", run, counts)
	}
}

// runID waits for a run command to name its run.
func (p *process) runID() string {
	p.t.Helper()
	const pattern = `^run (e\d+) on board`
	return match(p.t, p.says(pattern).stderr.String(), pattern)
}
