package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestACommandsChildDiesWithAKilledAgent(t *testing.T) {
	s := newSite(t)
	s.write("team.yaml", `
name: sleep
roles:
  sleeper:
    when: {kind: goal}
    command: [sh, -c, 'sleep 300 & echo $! > pid; wait']
    writes: {kind: answer}
`)
	s.serve()
	agent := s.agent()
	s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
	var pid int
	eventually(t, "the command to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(s.dir, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})

	agent.kill()
	eventually(t, "the child to die", func() bool {
		stat, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "stat"))
		return err != nil || strings.Contains(string(stat), ") Z ") // a container may have nobody to reap it
	})
}
