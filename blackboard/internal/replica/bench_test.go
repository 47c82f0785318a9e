//go:build unix

package replica_test

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// BenchmarkRecovery times from a fault under load until every client has had a
// write acknowledged. Each round has a cluster of its own, so give a count:
//
//	go test ./blackboard/internal/replica -run '^$' -bench Recovery -benchtime 5x
func BenchmarkRecovery(b *testing.B) {
	leader := func(s *space) *process { return s.leader().process }
	streamNode := func(s *space) *process { return s.nodes[s.streamLeader(s.name)] }
	for _, c := range []struct {
		name   string
		victim func(*space) *process
		fault  func(*process)
	}{
		{"leader/stopped", leader, (*process).stop},
		{"leader/killed", leader, (*process).kill},
		{"leader/paused", leader, (*process).pause},
		{"stream's_node/killed", streamNode, (*process).kill},
		{"stream's_node/paused", streamNode, (*process).pause},
		{"leader's_node/killed", (*space).leadersNode, (*process).kill},
		{"leader's_node/paused", (*space).leadersNode, (*process).pause},
	} {
		b.Run(c.name, func(b *testing.B) {
			var took []float64
			for b.Loop() {
				s := newCluster(b).space(b, "main", 3)
				s.post("first")
				victim, began := c.victim(s), time.Time{}
				s.busy(func() { began = time.Now(); c.fault(victim) })
				took = append(took, time.Since(began).Seconds())
				victim.kill()
				s.verify()
				for _, node := range s.nodes {
					node.kill()
				}
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[len(took)/2], "median-s")
			b.ReportMetric(took[len(took)-1], "worst-s")
		})
	}
}

// leadersNode returns the node that the leader is connected to, which is the
// only one that tells of a subscriber to its requests.
func (s *space) leadersNode() *process {
	i := slices.IndexFunc(s.monitors, func(address string) bool {
		response, err := http.Get("http://" + address + "/connz?subs=1")
		must(s.t, err)
		defer response.Body.Close()
		connections, err := io.ReadAll(response.Body)
		must(s.t, err)
		return bytes.Contains(connections, []byte(".api.*"))
	})
	return s.nodes[i]
}

// BenchmarkPost measures acknowledged writes, with three coordinators.
func BenchmarkPost(b *testing.B) {
	s := newCluster(b).space(b, "main", 3)
	s.post("first")
	text := strings.Repeat("word ", 200)
	for _, clients := range []int{1, 64} {
		b.Run(fmt.Sprint(clients, "_at_once"), func(b *testing.B) {
			var posting sync.WaitGroup
			for first := range clients {
				posting.Go(func() {
					for i := first; i < b.N; i += clients {
						s.post(text)
					}
				})
			}
			posting.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "posts/s")
		})
	}
}

// BenchmarkCatchUp times a new standby's snapshot of 100,000 entries of 1 KB.
// The leader, which sends several as the board grows, must not be deposed.
func BenchmarkCatchUp(b *testing.B) {
	s := newCluster(b).space(b, "main", 2)
	s.post("first")
	leader, noise := s.leader(), make([]byte, 500)
	for range 100 {
		batch := bb.Import{Board: "large"}
		for range 1000 {
			rand.Read(noise)
			batch.Entries = append(batch.Entries, bb.Entry{Kind: "passage", Text: hex.EncodeToString(noise)})
		}
		_, err := s.Import(b.Context(), batch)
		must(b, err)
	}
	for b.Loop() {
		s.start(b.TempDir()).says("standing by")
	}
	if leader.said("stepped down") {
		b.Error("the leader was deposed")
	}
	s.verify()
}
