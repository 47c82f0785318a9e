//go:build unix

package e2e

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

// The huge run is older and has all its tasks ready, yet the two take turns at
// the one slot.
func TestHugeRunDoesNotStarveASmallOne(t *testing.T) {
	model := newGate(t, "found")
	s := newSite(t).withModel(model.script)
	s.write("team.yaml", `
name: queue
limits: {tasks: 2000}
roles:
  splitter:
    when: {kind: goal}
    command: [sh, -c, 'if grep -q Huge; then n=1000; else n=3; fi; seq -f "{\"text\": \"part %g\"}" $n']
    writes: {kind: part, many: 1000}
  worker:
    when: {kind: part}
    task: Work on the part.
    writes: {kind: finding}
`)
	s.serve()
	agent := s.agent("--slots", "1")
	start := func(goal string) *process {
		return s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", goal)
	}
	huge := start("Huge.").runID()
	model.reached(1)
	small := start("Small.")
	small.runID()
	model.open()
	small.exits(0)
	agent.kill()

	ended, before := list[bb.Run](s, "runs", "--run", small.runID())[0].Updated, 0
	for _, task := range list[bb.Task](s, "tasks", "--run", huge) {
		if task.Role == "worker" && !task.Started.IsZero() && task.Started.Before(ended) {
			before++
		}
	}
	if before != 4 {
		t.Errorf("%d of the huge run's parts went ahead of the small run's 4 tasks, want one for each", before)
	}
}
