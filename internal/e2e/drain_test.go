//go:build unix

package e2e

import (
	"syscall"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// drainingAgent returns an agent that got SIGTERM while two of fanOut's three
// parts waited at its gate, and has taken itself off the list of agents since.
func drainingAgent(s site, drain string) (agent, run *process, model *gate) {
	s.t.Helper()
	s.write("team.yaml", fanOut)
	s.serve("--lease", patience.String()) // so that only the agent can end a lease
	model = newGate(s.t, "found")
	agent = s.withModel(model.script).agent("--slots", "2", "--drain", drain)
	run = s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
	model.reached(2)
	agent.signal(syscall.SIGTERM)
	eventually(s.t, "the agent to sign off", func() bool { return len(list[bb.Agent](s, "agents")) == 0 })
	return agent, run, model
}

func TestDrainLandsWhatFinishesAndTakesNothingNew(t *testing.T) {
	s := newSite(t)
	agent, _, model := drainingAgent(s, "1h")
	model.open()
	agent.exits(0)
	match(t, s.run("tasks"), `(^t\d+ +e1 +worker +e\d+ +done +1\b.*\n){2}t\d+ +e1 +worker +e\d+ +ready +0\b`)
}

func TestDrainHandsBackTheRest(t *testing.T) {
	s := newSite(t)
	agent, run, _ := drainingAgent(s, "200ms")
	agent.exits(0).says(`(?s)task handed back.*task handed back`)
	match(t, s.run("tasks"), `(^t\d+ +e1 +worker +e\d+ +ready +0\b.*\n){3}`)
	if r := list[bb.Run](s, "runs")[0]; r.Reserved != (bb.Usage{}) || r.Usage.Calls != 2 {
		t.Errorf("the run used %+v and reserves %+v, want two calls charged", r.Usage, r.Reserved)
	}

	s.withModel(func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "fresh", NoUsage: true} }).agent()
	run.exits(0)
	s.landedOnce("e1", "fresh")
}
