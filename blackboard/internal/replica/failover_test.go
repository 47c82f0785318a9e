//go:build unix

package replica_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Each scenario has a space of its own on one cluster. They all write to board
// b, so each also shows that it sees nothing of the others.
func TestSpacesOnOneCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	var scenarios sync.WaitGroup // they mostly wait, so they are not held to -parallel
	defer scenarios.Wait()
	for name, scenario := range map[string]func(*testing.T, *space){
		"killed": leaderKilled, "paused": leaderPaused, "late": lateStandby, "seeded": seeded, "deleted": streamDeleted,
		"timers": timersThroughFailover, "erased": erased,
	} {
		scenarios.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c.space(t, name, 0)) }) })
	}
}

func leaderKilled(t *testing.T, s *space) {
	for range 3 {
		o := s.options(t.TempDir())
		o.Lease = time.Hour
		s.startWith(o)
	}
	rules := bb.Rules{Team: "team", Result: "answer", Roles: []bb.Role{{Name: "writer", When: []string{"goal"}, Writes: "answer"}}}
	run, err := s.Start(t.Context(), rules, bb.Entry{Board: "work", Kind: "goal", Text: "Write."})
	must(t, err)
	lease, err := protocol.Of(s.Client).Lease(t.Context(), bb.Agent{ID: "agent", Team: "team", Roles: []string{"writer"}})
	must(t, err)

	for range 2 {
		leader := s.leader()
		s.busy(leader.kill)
		s.start(leader.dir).says("serving")
	}

	task, err := s.Task(t.Context(), lease.Task.ID)
	if must(t, err); task.Due.Equal(lease.Task.Due) {
		t.Error("the lease got no fresh term")
	}
	must(t, protocol.Of(s.Client).Renew(t.Context(), lease.Fence))
	must(t, protocol.Of(s.Client).Finish(t.Context(), lease.Fence, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "Written."}}}}))
	if run, err = s.Run(t.Context(), run.ID); run.State != bb.RunDone {
		t.Errorf("the run is %s, with error %v", run.State, err)
	}
	s.verify()
}

func leaderPaused(t *testing.T, s *space) {
	s.start(t.TempDir())
	s.start(t.TempDir())
	s.post("first")
	old := s.leader()
	s.busy(func() { old.pause(); s.post("under another leader") })

	// Both leaders get these. The paused one finds them, and the posts above, when it wakes.
	conn := s.js.Conn()
	answers, err := conn.SubscribeSync(nats.NewInbox())
	must(t, err)
	for range 50 {
		must(t, conn.PublishRequest("chilpan.paused.api.seq", answers.Subject, []byte("null")))
	}
	fresh, err := s.Seq(t.Context())
	must(t, err)
	old.resume()
	old.says("stepped down")
	s.post("last")
	s.verify()
	for answer, err := answers.NextMsg(0); err == nil; answer, err = answers.NextMsg(0) {
		var seq struct{ Value uint64 }
		if json.Unmarshal(answer.Data, &seq) == nil && seq.Value < fresh {
			t.Fatalf("got the stale sequence %d after %d", seq.Value, fresh)
		}
	}
}

func lateStandby(t *testing.T, s *space) {
	first, lagging := s.start(t.TempDir()), s.start(t.TempDir())
	s.post("first")
	lagging.says("serving")
	lagging.stop()

	for range 3 { // each is a batch of several messages
		noise := make([]byte, 750_000)
		rand.Read(noise)
		s.post(hex.EncodeToString(noise))
	}
	eventually(t, "the log to be trimmed", func() bool { return s.stream(s.name).CachedInfo().State.FirstSeq > 1 })
	s.post(strings.Repeat("after the snapshot ", 70_000))
	first.kill()

	s.start(t.TempDir()).says("loaded a snapshot") // with no leader alive
	s.start(lagging.dir).says("loaded a snapshot")
	s.post("last")
	s.verify()
}

// alone posts to the board in dir as a command would.
func (s *space) alone(dir string) {
	member, err := server.Join(server.Options{Dir: dir, Space: s.name})
	must(s.t, err)
	s.postWith(member.Client, "by a command")
	must(s.t, member.Close())
}

// refuses requires that a coordinator does not start, and leaves its file as it was.
func refuses(t *testing.T, o server.Options, text string) {
	t.Helper()
	before, err := os.ReadFile(filepath.Join(o.Dir, wire.BoardFile))
	must(t, err)
	s, err := server.Start(t.Context(), o)
	if wantError(t, err, text); err == nil {
		must(t, s.Close())
	}
	if after, _ := os.ReadFile(filepath.Join(o.Dir, wire.BoardFile)); !bytes.Equal(before, after) {
		t.Error("the refused file was changed")
	}
}

func seeded(t *testing.T, s *space) {
	board, other := t.TempDir(), t.TempDir()
	s.alone(board)
	s.cluster.space(t, s.name, 0).alone(other)

	// The worst order: an empty coordinator already leads when the board arrives.
	empty := s.start(t.TempDir())
	empty.says("leading")
	s.start(t.TempDir())
	s.start(board)
	empty.says("loaded a snapshot")
	for _, c := range s.coordinators {
		c.says("serving")
		s.alone(c.dir) // goes to the leader
	}
	refuses(t, s.options(other), "never merged")
	s.verify()

	refuses(t, server.Options{Dir: board}, "never opened alone")
	member, err := server.Join(server.Options{Dir: empty.dir})
	must(t, err)
	defer member.Close()
	_, err = member.Seq(t.Context())
	wantError(t, err, "never opened alone")
}

func streamDeleted(t *testing.T, s *space) {
	c := s.start(t.TempDir())
	s.post("first")
	eventually(t, "the stream to go", func() bool {
		_ = s.js.DeleteStream(t.Context(), "chilpan-"+s.name) // the coordinator tells whether it went
		return c.ended()
	})
	c.says("is gone")

	interrupted, interrupt := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, interrupt)
	_, err := server.Start(interrupted, s.options(c.dir))
	wantError(t, err, "context canceled")

	refuses(t, s.options(c.dir), "is gone")
	s.start(t.TempDir())
	clear(s.acked)
	s.post("in a new history")
	refuses(t, s.options(c.dir), "made anew")
}

func TestANATSNodeIsPausedThenOneIsLost(t *testing.T) {
	t.Parallel()
	s := newCluster(t).space(t, "main", 2)
	s.post("first")
	paused := s.nodes[s.streamLeader(s.name)]
	s.busy(paused.pause)
	s.busy(paused.resume) // for a moment it believes that it still leads the stream
	s.busy(s.nodes[s.streamLeader(s.name)].kill)
	s.verify()
}

func TestWhatCannotHoldReplicasIsNamed(t *testing.T) {
	node := func(jetStream bool) string {
		n, err := natsd.NewServer(&natsd.Options{
			Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: jetStream, StoreDir: t.TempDir(),
		})
		must(t, err)
		n.Start()
		t.Cleanup(func() { n.Shutdown(); n.WaitForShutdown() })
		return n.ClientURL()
	}
	dir, lone, taken := t.TempDir(), node(true), t.TempDir()
	single, err := server.Start(t.Context(), server.Options{Dir: taken, Server: lone})
	must(t, err)
	for want, o := range map[string]server.Options{
		"with --server":    {Replicas: 3},
		"3 or 5":           {Replicas: 2, Server: lone},
		"need JetStream":   {Replicas: 3, Server: node(false)},
		"without replicas": {Replicas: 3, Server: lone},
	} {
		o.Dir = dir
		_, err := server.Start(t.Context(), o)
		wantError(t, err, want)
	}
	must(t, single.Close())
	_, err = server.Start(t.Context(), server.Options{Dir: dir, Server: lone, Replicas: 3})
	wantError(t, err, "on its own")

	single, err = server.Start(t.Context(), server.Options{Dir: dir}) // none of that made it a replica
	must(t, err)
	must(t, single.Close())
}
