package main

import (
	"context"
	"fmt"
	"os"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// keepGauging shows a batch as one bar, from the run's own counts.
func (p *progress) keepGauging(ctx context.Context) {
	ticker := time.NewTicker(2 * frameEvery)
	defer ticker.Stop()
	bar := cli.NewBar()
	start, said := time.Now(), map[string]bool{}
	for frame := 1; ; frame++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		run, err := p.board.Run(ctx, p.run.ID)
		if err != nil {
			continue // untilRest meets it too
		}
		finished, tasks := run.Tasks-run.Open, run.Tasks
		text := fmt.Sprintf("%d of %s finished · %s · %d tokens · %s", finished, cli.Count(tasks, "task"),
			cli.Count(run.Usage.Calls, "call"), run.Usage.Tokens(), time.Since(start).Truncate(time.Second))
		if trouble := run.Failed + run.Escalated; trouble > 0 {
			text += fmt.Sprintf(" · %d failed or escalated", trouble)
		}
		if cli.Width(os.Stderr) > 0 {
			p.screen.setStatus(cli.Gauge(int64(finished), int64(tasks)) + " " + text)
		} else {
			bar.Set(int64(finished), int64(tasks), text)
		}
		if frame%(lookForAgents/2) == 0 && run.State == bb.RunRunning && run.Reason != "" {
			p.sayWhoIsMissing(ctx, p.queuedRoles(ctx), said)
		}
	}
}

// queuedRoles are those of the run's team that have a task ready.
func (p *progress) queuedRoles(ctx context.Context) (roles []string) {
	queues, _ := p.board.Queues(ctx) // the next look may have better luck
	for _, q := range queues {
		if q.Team == p.run.Team && q.Ready > 0 {
			roles = append(roles, q.Role)
		}
	}
	return roles
}

// sayTrouble tells of a task that did not go well, and of the file that it is on.
func (p *progress) sayTrouble(ctx context.Context, change bb.Change) error {
	style, troubled := map[bb.TaskState]cli.Style{
		bb.TaskFailed: cli.Red, bb.TaskRetrying: cli.Yellow, bb.TaskEscalated: cli.Yellow, bb.TaskWaiting: cli.Yellow,
	}[bb.TaskState(change.State)]
	if !troubled {
		return nil
	}
	t, err := p.board.Task(ctx, change.Task)
	if err != nil {
		return err
	}
	e, err := p.board.Entry(ctx, t.Entry)
	if e.Source != "" {
		t.Reason = e.Place() + ": " + t.Reason
	}
	p.say(t, style, change.State, t.Reason)
	return err
}
