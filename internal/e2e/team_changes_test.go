//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

// sayer is a team that answers with a word of its file.
const sayer = `
name: sayer
result: answer
roles:
  sayer: {when: {kind: goal}, command: [echo, '{"text": "%s"}'], writes: {kind: answer}}
`

// withSayers returns a site with a coordinator, two versions of sayer, and an agent of old.yaml.
func withSayers(t *testing.T) site {
	s := newSite(t)
	s.write("old.yaml", fmt.Sprintf(sayer, "old"))
	s.write("new.yaml", fmt.Sprintf(sayer, "new"))
	s.serve()
	s.start("agent", "--team", "old.yaml").says("connected")
	return s
}

func TestEachRunIsAnsweredByItsOwnVersion(t *testing.T) {
	s := withSayers(t)
	newAgent := s.start("agent", "--team", "new.yaml").says("connected")
	for range 6 {
		for _, version := range []string{"new", "old"} {
			run := s.start("coordinator", "run", "--team", version+".yaml", "--slots", "0", "Go.").exits(0).prints("^" + version + "$")
			if strings.Contains(run.stderr.String(), "version") {
				t.Errorf("%s speaks of versions:\n%s", run, &run.stderr)
			}
		}
	}

	newAgent.kill()
	run := s.start("coordinator", "run", "--team", "new.yaml", "--slots", "0", "Go.").exits(0).prints("^old$")
	run.says(`Another version of the team file worked 1 task of this run: t13\.`)
	old := list[bb.Rules](s, "check", "--rules", "old.yaml")[0].File
	match(t, s.run("show", "t13"), `^team file +`+old+`, not its run's \w+$`)
	match(t, s.run("show", "t2"), `^team file +`+old+`$`)
}

func TestARunIsKeptForTheAgentInItsOwnProcess(t *testing.T) {
	s := withSayers(t)
	s.start("coordinator", "run", "--team", "new.yaml", "--slots", "0", "Go.").exits(0).prints("^old$")
	for range 6 {
		s.start("coordinator", "run", "--team", "new.yaml", "Go.").exits(0).prints("^new$")
	}
}

// edit replaces text in team.yaml, given in pairs, and returns a function that puts the old file back.
func (s site) edit(pairs ...string) (undo func()) {
	s.t.Helper()
	old, err := os.ReadFile(filepath.Join(s.dir, "team.yaml"))
	must(s.t, err)
	s.write("team.yaml", strings.NewReplacer(pairs...).Replace(string(old)))
	return func() { s.write("team.yaml", string(old)) }
}

func (s site) check(args ...string) *process {
	s.t.Helper()
	return s.start("coordinator", append([]string{"check", "team.yaml"}, args...)...)
}

// awaitingApproval returns a site whose run e1 waits for approval of a payment.
func awaitingApproval(t *testing.T) site {
	s := newPayerSite(t, "approve: true\n    never_when: in doubt")
	s.start("coordinator", "run", "--team", "team.yaml", "Go.").exits(3)
	return s
}

var renameTool = []string{"  pay:", "  charge:", "[pay]", "[charge]"}

func TestAnEditThatBreaksARunStopsCheckAndResume(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit []string
		want string
	}{
		"a renamed tool": {renameTool, "role clerk has no tool pay"},
		"a renamed role": {[]string{"clerk:", "teller:"}, "role clerk is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			s := awaitingApproval(t)
			s.run("reply", "t1", "--approve")
			undo := s.edit(c.edit...)
			s.resumeRun().exits(2).says(c.want).says("coordinator cancel e1").says("coordinator rerun e1 --team")
			s.check().exits(1).prints("^team.yaml: run e1: .*t1.*" + c.want).says("coordinator rerun")
			s.check("--json").exits(1).prints(`"code":"broken_\w+".*"run":"e1","task":"t1"`)
			s.paid(0)

			undo()
			s.edit("task: Pay.", "task: Pay at once.")
			s.check().exits(0).prints(`\A\z`)
			s.resumeRun().exits(0).prints("paid")
			s.paid(1)
			s.edit(c.edit...)
			s.check().exits(0)
			s.resumeRun().exits(0).prints("paid")
		})
	}
}

func TestAnApprovalOutlastsAnAgentThatLacksItsTool(t *testing.T) {
	s := awaitingApproval(t)
	undo := s.edit(renameTool...)
	s.serve()
	edited := s.agent()
	s.run("reply", "t1", "--approve")
	edited.says("attempt failed|task done").interrupt().exits(0)
	s.resumeRun().exits(1).says("run e1 failed.*approved call of pay.*role clerk has no tool pay.*coordinator retry e1")
	s.paid(0)

	undo()
	s.run("retry", "e1")
	s.resumeRun().exits(0).prints("paid")
	s.paid(1)
}

func TestAFollowerIsToldThatTheAgentsVersionLacksARole(t *testing.T) {
	s := withSayers(t)
	s.write("new.yaml", strings.Replace(fmt.Sprintf(sayer, "new"), "  sayer:", "  speaker:", 1))
	run := s.start("coordinator", "run", "--team", "new.yaml", "--slots", "0", "Go.")
	run.says("No agent holds role speaker").says("another version of the team file").says("coordinator cancel e1")
	s.start("agent", "--team", "new.yaml")
	run.exits(0).prints("^new$")
}

func TestARunOverItemsOutlastsAHarmlessEdit(t *testing.T) {
	s := newSite(t)
	s.write("items/a.txt", "One item.")
	s.write("team.yaml", `
name: batch
roles:
  reader: {when: {kind: item}, engine: person, task: Read it., writes: {kind: note}}
  joiner: {when: {kind: goal, gather: note}, command: [echo, '{"text": "old"}'], writes: {kind: answer}}
`)
	s.start("coordinator", "run", "--team", "team.yaml", "--each", "items", "Go.").exits(3)
	s.edit(`"old"`, `"new"`)
	s.check().exits(0)
	s.run("reply", list[bb.Ask](s, "inbox")[0].ID.String(), "Read.")
	s.resumeRun().exits(0).says("Another version of the team file worked 1 task")
}

func TestCheckNeedsNoBoard(t *testing.T) {
	s := newSite(t)
	s.write("team.yaml", fmt.Sprintf(sayer, "yes"))
	s.check().exits(0)
	if _, err := os.Stat(filepath.Join(s.dir, bb.DefaultDir)); err == nil {
		t.Error("check made a board")
	}
	s.serve().pause()
	s.check().exits(0).says("open runs were not checked")
}
