//go:build browser

package browser

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/surface/web"
)

// A site is a real coordinator with the inspector in front of it.
type site struct {
	testing.TB
	board   *bb.Client
	web     *web.Server
	stopWeb func()
	proxy   *proxy       // if set, tabs go through it
	ahead   atomic.Int64 // how far the coordinator's clock has been moved on
}

func newSite(t testing.TB) *site {
	s := &site{TB: t}
	now := func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	member, err := server.Join(server.Options{Dir: t.TempDir(), Now: now})
	s.must(err)
	t.Cleanup(func() { s.must(member.Close()) })
	s.board = member.Client
	s.serve("")
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) serve(addr string) { s.serveWith(web.Options{Addr: addr, Token: "a token for tests"}) }

func (s *site) serveWith(o web.Options) {
	var err error
	s.web, err = web.Listen(s.board, o)
	s.must(err)
	s.stopWeb = s.background(s.web.Serve)
}

func (s *site) url() string {
	if s.proxy != nil {
		return s.proxy.URL
	}
	return s.web.URL()
}

// background runs work until stop is called, or the test ends.
func (s *site) background(work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		if err := work(ctx); err != nil {
			s.Error(err)
		}
	})
	stop = func() { cancel(); working.Wait() }
	s.Cleanup(stop)
	return stop
}

// hire starts an agent for each of the options, on a team whose file lacks only its model.
func (s *site) hire(file, modelURL string, agents ...agent.Options) bb.Rules {
	model := "\nmodel: {name: scripted, base_url: '" + modelURL + "', api_key_env: '', price: {input: 0.4, output: 1.6}}\n"
	team, err := team.Parse(s.TempDir()+"/team.yaml", []byte(strings.TrimSpace(file)+model))
	s.must(err)
	for _, options := range agents {
		agent, err := agent.New(team, options)
		s.must(err)
		s.background(func(ctx context.Context) error { return agent.Work(ctx, s.board, 0) })
	}
	return team.Rules()
}

func (s *site) post(e bb.Entry) bb.Entry {
	s.Helper()
	e, err := s.board.Post(s.Context(), bb.Write{Entry: e})
	s.must(err)
	return e
}

func (s *site) start(rules bb.Rules, board, goal string) bb.EntryID {
	s.Helper()
	run, err := s.board.Start(s.Context(), rules, bb.Entry{Board: board, Kind: bb.KindGoal, Text: goal})
	s.must(err)
	return run.ID
}

// await returns the run once it is in that state.
func (s *site) await(id bb.EntryID, state bb.RunState) bb.Run {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	for _, err := range s.board.Watch(ctx, bb.Filter{Run: id}, 0) {
		s.must(err)
		run, err := s.board.Run(ctx, id)
		s.must(err)
		if run.State == state {
			return run
		} else if run.Ended() {
			s.Fatalf("the run is %s (%s), want %s", run.State, run.Reason, state)
		}
	}
	panic("a watch ends only with an error")
}

// lease takes a role's next task, as an agent would.
func (s *site) lease(rules bb.Rules, role string) protocol.Lease {
	s.Helper()
	lease, err := protocol.Of(s.board).Lease(s.Context(), bb.Agent{ID: "by-hand", Team: rules.Team, Roles: []string{role}, Slots: 1})
	s.must(err)
	return lease
}

func (s *site) file(path string) string {
	s.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

// entry reads an entry.
func (s *site) entry(id bb.EntryID) bb.Entry {
	s.Helper()
	e, err := s.board.Entry(s.Context(), id)
	s.must(err)
	return e
}

// entries lists a run's entries of one kind.
func (s *site) entries(run bb.EntryID, kind string) []bb.Entry {
	s.Helper()
	all, err := protocol.Collect(s.board.Entries(s.Context(), bb.Filter{Run: run, Kinds: []string{kind}}))
	s.must(err)
	return all
}

// finish works a role's next task by hand, and returns it.
func (s *site) finish(rules bb.Rules, role string, outcome protocol.Outcome) bb.Task {
	s.Helper()
	lease := s.lease(rules, role)
	s.must(protocol.Of(s.board).Finish(s.Context(), lease.Fence, outcome))
	return lease.Task
}

func (s *site) reply(r bb.Reply) {
	s.Helper()
	_, err := s.board.Reply(s.Context(), r)
	s.must(err)
}
