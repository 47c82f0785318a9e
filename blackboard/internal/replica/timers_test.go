//go:build unix

package replica_test

import (
	"fmt"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// timersThroughFailover kills the leader as soon as the first of many timers has fired.
func timersThroughFailover(t *testing.T, s *space) {
	const scopes = 1000
	s.start(t.TempDir())
	s.start(t.TempDir())
	_, err := s.Attach(t.Context(), "desk", bb.Rules{
		Team: "team", Roles: []bb.Role{{Name: "writer", When: []string{"goal"}, Writes: "answer"}},
		Timers: []bb.Timer{{Name: "nudge", After: time.Second, Since: []string{"answer"}, Post: bb.TimerPost{Kind: "silence", Text: "No word."}}},
	})
	must(t, err)
	batch := bb.Import{Board: "desk", Wake: true}
	for i := range scopes {
		batch.Entries = append(batch.Entries, bb.Entry{Kind: "answer", Text: "Yes.", Scope: fmt.Sprint(i)})
	}
	leader := s.leader()
	_, err = s.Import(t.Context(), batch)
	must(t, err)
	for change, err := range s.Watch(t.Context(), bb.Filter{Board: "desk"}, 0) {
		if must(t, err); change.Kind == "silence" {
			break
		}
	}
	leader.kill()
	eventually(t, "the last firing", func() bool {
		left, err := protocol.Collect(s.Timers(t.Context(), bb.TimerFilter{Limit: 1}))
		return err == nil && len(left) == 0
	})
	fired, err := protocol.Collect(s.Entries(t.Context(), bb.Filter{Board: "desk", Kinds: []string{"silence"}}))
	must(t, err)
	distinct := map[string]bool{}
	for _, e := range fired {
		distinct[e.Scope] = true
	}
	if len(fired) != scopes || len(distinct) != scopes {
		t.Errorf("%d timers fired %d times, in %d scopes", scopes, len(fired), len(distinct))
	}
}
