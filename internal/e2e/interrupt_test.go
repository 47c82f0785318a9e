//go:build unix

package e2e

import (
	"syscall"
	"testing"
)

// heldRun starts a run of fanOut, and returns once its three calls wait at the gate.
func heldRun(s site) (site, *process, *gate) {
	s.t.Helper()
	model := newGate(s.t, "found")
	s = s.withModel(model.script)
	s.write("team.yaml", fanOut)
	run := s.start("coordinator", "run", "--team", "team.yaml", "Go.")
	model.reached(3)
	return s, run, model
}

// It takes a whole default lease, so it comes first.
func TestKilledRunResumes(t *testing.T) {
	s, run, model := heldRun(newSite(t))
	run.kill()
	model.open()
	s.start("coordinator", "run", "--team", "team.yaml", "--resume", "e1").exits(0).says("3 tasks still leased").prints(`\Ajoined\n\z`)
	s.landedOnce("e1", "found")
}

func TestInterruptedRunResumes(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s, run, model := heldRun(newSite(t))
			run.signal(signal).exits(130).prints(`\A\z`)
			match(t, s.run("runs"), `^e1 .* running`)
			match(t, s.run("tasks"), `(^t\d+ +e1 +worker +e\d+ +ready +0\b.*\n){3}`)

			model.open()
			advice := match(t, run.stderr.String(), `^  (coordinator run .*)$`)
			s.shell(advice).exits(0).prints(`\Ajoined\n\z`)
			s.shell(advice).exits(0).prints(`\Ajoined\n\z`)
			s.landedOnce("e1", "found")
		})
	}
}

func TestCancel(t *testing.T) {
	s, run, _ := heldRun(newSite(t))
	match(t, s.run("cancel", "e1"), "run e1 is cancelled")
	run.exits(1).says("^run e1 cancelled").prints(`\A\z`)
	match(t, s.run("tasks"), `(^t\d+ +e1 +worker +e\d+ +cancelled .*\n){3}`)
	s.start("coordinator", "run", "--team", "team.yaml", "--resume", "e1", "--json").exits(1).prints(`"state":"cancelled".*"result":null`)
}

func TestRunOutlivesTheRunThatWasItsCoordinator(t *testing.T) {
	s, first, firstModel := heldRun(newSite(t))
	_, second, secondModel := heldRun(s)
	firstModel.open()
	first.exits(0).prints("joined")
	secondModel.open()
	second.exits(0).prints("joined")
	s.landedOnce(first.runID(), "found")
	s.landedOnce(second.runID(), "found")
}

func TestRunsStartedAtOnceAllFinish(t *testing.T) {
	s := newSite(t)
	s.write("docs/refunds.md", "Refunds take five days.\n")
	var runs []*process
	for range 3 {
		runs = append(runs, s.start("coordinator", "run", "--docs", "docs", "refunds"))
	}
	for _, run := range runs {
		run.exits(0).prints("docs/refunds.md:1")
	}
	match(t, s.run("ls", "--kind", "passage", "--history"), `\AID.*\n.*five days.\n\z`)
}
