package schedule_test

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

var rowAndReport = bb.Rules{Team: "team", Result: "report", Roles: []bb.Role{
	{Name: "clerk", When: []string{"goal"}, Writes: "row"},
	{Name: "reporter", When: []string{"goal"}, Gather: []string{"row"}, Writes: "report"},
}}

// workOnce has a role take a task, leave the notes and write one output, which it returns.
func workOnce(t *testing.T, s schedule.Step, role string, output bb.Entry, notes ...bb.Entry) bb.Entry {
	t.Helper()
	task, _ := s.Lease(bb.Agent{Team: "team", Roles: []string{role}}, 0)
	fence := protocol.Fence{Task: task.ID, Token: task.Token}
	for _, note := range notes {
		must(s.Note(fence, note))
	}
	if err := s.Finish(fence, protocol.Outcome{Entries: []bb.Write{{Entry: output}}}); err != nil {
		t.Fatal(err)
	}
	task, _ = s.Tx.Task(task.ID)
	written, _ := s.Tx.Entry(task.Outputs[0])
	return written
}

func TestARerunWritesAKeyThatACorrectionRetracted(t *testing.T) {
	must(0, newWorld(t).step(func(s schedule.Step) error {
		run := must(s.Start(rowAndReport, bb.Entry{Kind: "goal", Text: "Sum."}))
		row := workOnce(t, s, "clerk", bb.Entry{Text: "1"})
		workOnce(t, s, "reporter", bb.Entry{Text: "sum 1", Key: "total"})
		must(s.Correct(bb.Correction{Entry: row.ID, Text: "2"}))
		must(s.StartRerun(protocol.Rerun{Run: run, Rules: rowAndReport}))
		workOnce(t, s, "clerk", bb.Entry{Text: "1"})
		if report := workOnce(t, s, "reporter", bb.Entry{Text: "sum 2", Key: "total"}); report.Key != "total" {
			t.Errorf("the report is %+v", report)
		}
		return nil
	}))
}

func TestRedoneWorkKnowsOfEveryActionThatMayHaveTakenEffect(t *testing.T) {
	for outcomes, mayHaveRun := range map[[2]string]bool{{protocol.TagUnknown, protocol.TagFailed}: true, {protocol.TagFailed, protocol.TagFailed}: false} {
		must(0, newWorld(t).step(func(s schedule.Step) error {
			must(s.Start(rowAndReport, bb.Entry{Kind: "goal", Text: "Pay."}))
			row := workOnce(t, s, "clerk", bb.Entry{Text: "1"})
			var notes []bb.Entry
			for _, tag := range outcomes {
				notes = append(notes, bb.Entry{Kind: bb.KindToolCall, Text: "pay", Tags: []string{"k"}}, bb.Entry{Kind: bb.KindToolResult, Text: "no", Tags: []string{"k", tag}})
			}
			report := workOnce(t, s, "reporter", bb.Entry{Text: "sum 1"}, notes...)
			must(s.Correct(bb.Correction{Entry: row.ID, Text: "2"}))
			if task, _ := s.Tx.Task(report.Task); (task.Redo["pay"] != 0) != mayHaveRun {
				t.Errorf("after the outcomes %v, the task redoes %v", outcomes, task.Redo)
			}
			return nil
		}))
	}
}

// escalateOnce has a role take a task, get one result from a tool, and ask for help.
func escalateOnce(s schedule.Step, role, tool, result string) bb.Task {
	task, _ := s.Lease(bb.Agent{Team: "team", Roles: []string{role}}, 0)
	fence := protocol.Fence{Task: task.ID, Token: task.Token}
	must(s.Note(fence, bb.Entry{Kind: bb.KindToolCall, Text: tool, Tags: []string{"k"}}))
	must(s.Note(fence, bb.Entry{Kind: bb.KindToolResult, Text: result, Tags: []string{"k"}}))
	must(0, s.Finish(fence, protocol.Outcome{Cannot: "It looks wrong."}))
	task, _ = s.Tx.Task(task.ID)
	return task
}

func TestARetryBeneathAGatherThatActedTellsItSo(t *testing.T) {
	must(0, newWorld(t).step(func(s schedule.Step) error {
		rules := rowAndReport
		rules.Roles = append([]bb.Role{{Name: "other", When: []string{"goal"}, Writes: "row"}}, rules.Roles...)
		must(s.Start(rules, bb.Entry{Kind: "goal", Text: "Pay."}))
		workOnce(t, s, "other", bb.Entry{Text: "1"})
		clerk := escalateOnce(s, "clerk", "look", "nothing")
		reporter := escalateOnce(s, "reporter", "pay", "paid")
		must(s.Retry(bb.Retry{Task: clerk.ID}))
		if reporter, _ = s.Tx.Task(reporter.ID); reporter.Redo["pay"] == 0 {
			t.Errorf("the reporter is %+v", reporter)
		}
		return nil
	}))
}

func TestADismissalIsKeptOnlyWhileTheToolsSayTheSame(t *testing.T) {
	for result, kept := range map[string]bool{"5 euros": true, "90,000 euros": false} {
		must(0, newWorld(t).step(func(s schedule.Step) error {
			rules := bb.Rules{Team: "team", Roles: rowAndReport.Roles[:1]}
			run := must(s.Start(rules, bb.Entry{Kind: "goal", Text: "Look."}))
			first := escalateOnce(s, "clerk", "look", "5 euros")
			first.Dismissed = true
			s.Tx.PutTask(first)
			must(s.StartRerun(protocol.Rerun{Run: run, Rules: rules}))
			if again := escalateOnce(s, "clerk", "look", result); again.Dismissed != kept {
				t.Errorf("after the result %q, the task is %+v", result, again)
			}
			return nil
		}))
	}
}
