package server

import (
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
)

func TestNoLeaseRunsOutWhileTheWriterIsHeldUp(t *testing.T) {
	defer func(was time.Duration) { longWrite = was }(longWrite)
	for limit, want := range map[time.Duration]bb.TaskState{0: bb.TaskLeased, time.Hour: bb.TaskReady} {
		longWrite = limit
		var late atomic.Int64
		s, err := Start(t.Context(), Options{Dir: t.TempDir(), Now: func() time.Time { return time.Now().Add(time.Duration(late.Load())) }})
		if err != nil {
			t.Fatal(err)
		}
		var task bb.Task
		err = s.step(func(step schedule.Step) error {
			rules := bb.Rules{Team: "team", Roles: []bb.Role{{Name: "solo", When: []string{"goal"}, Writes: "answer"}}}
			_, err := step.Start(rules, bb.Entry{Board: "b", Kind: "goal", Text: "Go."})
			task, _ = step.Lease(bb.Agent{ID: "a", Team: "team", Roles: []string{"solo"}}, 0)
			late.Store(int64(time.Minute))
			return err
		})
		s.tick()
		if task, _ = (request{Server: s}).task(task.ID); err != nil || task.State != want {
			t.Errorf("a minute after a write that counts as long from %s, the task is %s: %v", limit, task.State, err)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
