//go:build unix

package replica_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A space is some coordinators on a cluster, and what they have acknowledged.
type space struct {
	*cluster
	*bb.Client
	t            testing.TB
	name         string
	coordinators []*coordinator

	posts atomic.Int64
	mu    sync.Mutex
	acked map[bb.EntryID]string
}

type coordinator struct {
	*process
	dir string
}

// space starts n coordinators with empty folders.
func (c *cluster) space(t testing.TB, name string, n int) *space {
	view := *c
	view.t = t
	s := &space{cluster: &view, t: t, name: name, acked: map[bb.EntryID]string{}}
	s.Client = s.client(c.url())
	for range n {
		s.start(t.TempDir())
	}
	return s
}

func (s *space) client(url string) *bb.Client {
	client, err := bb.NewClient(bb.Options{Server: url, Space: s.name, Patience: patience})
	must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *space) options(dir string) server.Options {
	return server.Options{Dir: dir, Space: s.name, Server: s.url(), Replicas: 3}
}

func (s *space) start(dir string) *coordinator { return s.startWith(s.options(dir)) }

func (s *space) startWith(o server.Options) *coordinator {
	options, err := json.Marshal(o)
	must(s.t, err)
	c := &coordinator{spawn(s.t, asCoordinator, string(options)), o.Dir}
	s.coordinators = append(s.coordinators, c)
	return c
}

// leader waits for the log's head to name a running coordinator.
func (s *space) leader() *coordinator {
	s.t.Helper()
	i := -1
	eventually(s.t, "a leader", func() bool {
		head, err := s.stream(s.name).GetLastMsgForSubject(context.Background(), "chilpan."+s.name+".log.*")
		i = slices.IndexFunc(s.coordinators, func(c *coordinator) bool {
			return err == nil && !c.ended() && strings.Contains(head.Header.Get("Chilpan-Record"), fmt.Sprintf("/%d/", c.cmd.Process.Pid))
		})
		return i >= 0
	})
	return s.coordinators[i]
}

func (s *space) post(text string) { s.t.Helper(); s.postWith(s.Client, text) }

func (s *space) postWith(client *bb.Client, text string) {
	s.t.Helper()
	text = fmt.Sprint(s.name, " ", s.posts.Add(1), " ", text)
	e, err := client.Post(context.Background(), bb.Write{Entry: bb.Entry{Board: "b", Kind: "note", Text: text}})
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, twice := s.acked[e.ID]; err != nil || twice {
		s.t.Errorf("post %.40q: got id %s and error %v", text, e.ID, err)
	}
	s.acked[e.ID] = text
}

// busy keeps posts in flight from before the fault until work has resumed after it.
func (s *space) busy(fault func()) {
	var (
		writers sync.WaitGroup
		over    atomic.Bool
	)
	s.post("before")
	defer writers.Wait()
	defer over.Store(true)
	for range 4 {
		client := s.client(s.url())
		s.postWith(client, "connected")
		writers.Go(func() {
			for !over.Load() && !s.t.Failed() {
				s.postWith(client, "meanwhile")
			}
		})
	}
	fault()
	s.post("after")
}

// verify requires the board to hold what was acknowledged and nothing else, and
// the running coordinators' files to agree. It stops them: the last to lead
// first, so that each has to catch up and serve in its turn.
func (s *space) verify() {
	s.t.Helper()
	running := slices.DeleteFunc(slices.Clone(s.coordinators), (*coordinator).ended)
	digests := map[string]bool{}
	for range running {
		got := map[bb.EntryID]string{}
		for e, err := range s.Entries(context.Background(), bb.Filter{Board: "b", Kinds: []string{"note"}}) {
			must(s.t, err)
			got[e.ID] = e.Text
		}
		if !maps.Equal(got, s.acked) {
			s.t.Fatalf("the board's %d entries are not the %d that were acknowledged", len(got), len(s.acked))
		}
		leader := s.leader()
		leader.stop()
		digests[digest(s.t, leader.dir)] = true
	}
	if len(digests) != 1 {
		s.t.Errorf("%d files are in %d states", len(running), len(digests))
	}
}

// digest sums every key and value of a file, but for its place in the log.
func digest(t testing.TB, dir string) string {
	file, err := store.Open(filepath.Join(dir, wire.BoardFile), "", nil)
	must(t, err)
	defer file.Close()
	var rows strings.Builder
	place, err := file.Snapshot(&rows)
	must(t, err)
	mark, err := json.Marshal(place)
	must(t, err)
	before, after, _ := strings.Cut(rows.String(), string(mark))
	return fmt.Sprintf("%x", sha256.Sum256([]byte(before[:len(before)-1]+after))) // the last byte is the mark's length
}
