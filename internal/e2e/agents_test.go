//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// onEachNATS runs a test with the embedded server and with an outside one. The test
// gets a site for serve, and one for the other commands that holds fanOut as team.yaml.
func onEachNATS(t *testing.T, test func(t *testing.T, home, s site)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		s := newSite(t)
		s.write("team.yaml", fanOut)
		test(t, s, s)
	})
	t.Run("outside", func(t *testing.T) {
		home := newSite(t).with("NATS_URL=" + outsideNATS(t))
		s := home
		s.dir = t.TempDir() // as if on another machine
		s.write("team.yaml", fanOut)
		test(t, home, s)
		if _, err := os.Stat(filepath.Join(s.dir, bb.DefaultDir)); err == nil {
			t.Error("a command with NATS_URL made a board of its own")
		}
	})
}

// outsideNATS starts a server that wants a token, and returns its URL with the token.
func outsideNATS(t *testing.T) string {
	server, err := natsd.NewServer(&natsd.Options{Host: "127.0.0.1", Port: natsd.RANDOM_PORT, Authorization: "secret", NoSigs: true})
	must(t, err)
	server.Start()
	t.Cleanup(func() { server.Shutdown(); server.WaitForShutdown() })
	if !server.ReadyForConnections(patience) {
		t.Fatal("NATS did not start")
	}
	return "nats://secret@" + server.Addr().String()
}

func (s site) agent(args ...string) *process {
	s.t.Helper()
	return s.start("agent", append([]string{"--team", "team.yaml"}, args...)...)
}

// One agent is killed in mid-task, and one is paused past its lease and comes back
// with an answer. A third joins and does the work of both.
func TestAgentsComeAndGo(t *testing.T) {
	onEachNATS(t, func(t *testing.T, home, s site) {
		never, stale, fresh := newGate(t, "never"), newGate(t, "stale"), newGate(t, "fresh")
		home.serve("--lease", "2s")
		killed := s.withModel(never.script).agent("--slots", "1")
		paused := s.withModel(func(r llmtest.Request) llmtest.Reply {
			select {
			case <-stale.opened: // a task that it leases after its return is rightly its own
				return fresh.script(r)
			default:
				return stale.script(r)
			}
		}).agent("--slots", "1")
		run := s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
		never.reached(1)
		stale.reached(1)

		killed.kill()
		paused.pause()
		s.withModel(fresh.script).agent()
		eventually(t, "the third agent to hold all three parts", func() bool {
			return slices.ContainsFunc(list[bb.Agent](s, "agents"), func(a bb.Agent) bool { return len(a.Tasks) == 3 })
		})
		stale.open()
		paused.resume()
		paused.says("task dropped.*lease lost")
		fresh.open()

		run.exits(0).prints(`\Ajoined\n\z`).says(`worker +returned`)
		s.landedOnce(run.runID(), "fresh")
		match(t, s.run("calls"), `worker +task +lost`)
		paused.interrupt().exits(0)
	})
}

func TestAgentOutlivesTheCoordinator(t *testing.T) {
	onEachNATS(t, func(t *testing.T, home, s site) {
		model := newGate(t, "found")
		agent := s.withModel(model.script).agent().says("waiting for a coordinator")
		serve := home.serve()
		run := s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
		model.reached(3)

		serve.kill()
		serve = home.serve()
		model.open()
		run.exits(0).prints("joined")
		s.landedOnce(run.runID(), "found")

		serve.interrupt().exits(0)
		home.serve()
		s.run("run", "--team", "team.yaml", "--slots", "0", "Again.")
		agent.interrupt().exits(0)
	})
}

func TestAgentElsewhereNeedsTheToken(t *testing.T) {
	home := newSite(t)
	serve := home.serve("--listen", "127.0.0.1:0")
	address := match(t, serve.stderr.String(), `nats://([\d.:]+)`)
	token, err := os.ReadFile(filepath.Join(home.dir, bb.DefaultDir, "token"))
	must(t, err)

	away := home
	away.dir = t.TempDir()
	away.start("agent", "--team", "quotes", "--server", "nats://"+address).exits(1).says("give its token")
	away.start("agent", "--team", "quotes", "--server", "nats://"+strings.TrimSpace(string(token))+"@"+address).says("connected")
	eventually(t, "the agent to be listed", func() bool { return strings.Contains(home.run("agents"), "quoter") })
	home.start("coordinator", "serve").exits(1).says(`another coordinator \(process \d+\) is running`)
}

func TestAttachedTeamWorksWhatIsPosted(t *testing.T) {
	s := newSite(t).withModel(func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "found", NoUsage: true} })
	s.write("team.yaml", fanOut)
	s.write("quiet.jsonl", `{"kind": "goal", "text": "Wakes nobody."}`)
	s.write("loud.jsonl", `{"kind": "goal", "text": "Wakes the team."}`)
	s.serve()
	s.run("attach", "--board", "queue", "--team", "team.yaml")
	watch := s.start("coordinator", "watch", "--board", "queue", "--kind", "answer")
	s.agent()

	id := strings.TrimSpace(s.run("post", "--board", "queue", "--kind", "goal", "Go."))
	watch.prints(`answer +joiner +joined`)
	s.landedOnce(id, "found")

	s.run("import", "--board", "queue", "quiet.jsonl")
	s.run("import", "--board", "queue", "--wake", "loud.jsonl")
	watch.prints(`(?s)joined.*joined`).interrupt().exits(0)
	match(t, s.run("runs"), `\ARUN.*\n(e\d+ +queue +fan +done .*\n){2}\z`)
}

func TestRunNamesTheRoleThatNobodyHolds(t *testing.T) {
	s := newSite(t)
	s.start("coordinator", "run", "--team", "quotes", "--slots", "0", "--dir", "my board", "Anything?").
		says(`No agent holds role quoter. Start one with: agent --team quotes --dir 'my board'$`).
		interrupt().exits(130).says(`--resume e1 --slots 0 --dir 'my board'$`)
}

func TestRunAsksForAWorkerForAnExternalRole(t *testing.T) {
	newSite(t).start("coordinator", "run", "--team", "queue", "Anything?").
		says(`No worker holds role \w+ of team queue. It is external, so start its Go or Python worker`).
		interrupt().exits(130)
}
