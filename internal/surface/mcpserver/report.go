package mcpserver

import (
	"errors"
	"fmt"

	bb "github.com/chilpan/chilpan/blackboard"
)

// report says where a run stands, what to do next, and what its result is.
func (c *call) report(run bb.Run) (string, error) {
	text := fmt.Sprintf("Run %s of team %s is %s.\n", run.ID, brief(run.Team, 20), standing(run))
	if run.Reason != "" && run.State != bb.RunRunning && run.State != bb.RunDone {
		text += quoted(brief(run.Reason, c.budget/6)) + "\n"
	}
	switch run.State {
	case bb.RunRunning:
		return text + c.outlook(run) + fmt.Sprintf("For its result, call follow with run %s.", run.ID), nil
	case bb.RunWaiting, bb.RunEscalated:
		text += "It needs a person, who can answer with: coordinator inbox\n"
	}
	if run.Result == 0 {
		return text, nil
	}
	result, err := c.entry(run.Result)
	if errors.Is(err, bb.ErrNotFound) {
		return text + "Its result is not open to you.", nil
	}
	return c.whole(text, result, 0), err
}

func standing(run bb.Run) string {
	if run.State != bb.RunRunning {
		return string(run.State)
	}
	return fmt.Sprintf("running, with %d of %d tasks finished and %d leased", run.Tasks-run.Open, run.Tasks, run.Leased)
}

// outlook says who is to work a running run, if nobody does.
func (c *call) outlook(run bb.Run) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch team := c.teams[run.Team]; {
	case run.Leased > 0 || run.Reason == "":
		return ""
	case team != nil && external(team) != nil:
		return "Its work is queued until an assistant calls lease.\n"
	case c.working[run.ID]:
		return ""
	}
	return fmt.Sprintf("Nobody is working on it. A person can start: agent --team %s, or with that team's file.\n", brief(run.Team, 20))
}

// runs lists those of every board, as the queue spans them all.
func (c *call) runs(before bb.EntryID) (string, error) {
	return c.page(rowsOf(c.board.Runs(c.ctx, bb.Filter{Newest: true, After: uint64(before)}), func(run bb.Run) (row, bool) {
		goal, err := c.entry(run.ID)
		if err != nil {
			goal.Text = "(its goal cannot be read)"
		}
		text := fmt.Sprintf("Run %s of team %s is %s | %s\n", run.ID, brief(run.Team, 20), standing(run), brief(goal.Content(), 50))
		return row{text, "before " + run.ID.String()}, c.seesRun(run)
	}), "There are no runs.")
}
