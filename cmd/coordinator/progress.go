package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/cli"
)

const (
	frameEvery = 100 * time.Millisecond
	// lookForAgents is how many frames pass between looks at who holds the roles.
	lookForAgents = 30
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress tells of a run's tasks as they start and finish, whoever works them.
type progress struct {
	board        *bb.Client
	run          bb.Run
	screen       *screen
	agentCommand string // starts an agent for this run

	mu       sync.Mutex
	open     map[bb.TaskID]bb.Task
	finished int
}

func newProgress(board *bb.Client, run bb.Run, screen *screen, agentCommand string) *progress {
	return &progress{board: board, run: run, screen: screen, agentCommand: agentCommand, open: map[bb.TaskID]bb.Task{}}
}

// watch returns once the run has ended.
func (p *progress) watch(ctx context.Context) error {
	first, err := p.board.Entry(ctx, p.run.ID)
	if err != nil {
		return err
	}
	for change, err := range p.board.Watch(ctx, bb.Filter{Board: p.run.Board, Run: p.run.ID}, first.Seq) {
		switch {
		case err != nil:
			return err
		case change.Task != 0:
			if err := p.taskChanged(ctx, change); err != nil {
				return err
			}
		case change.Entry == 0 && change.Call == 0 && change.State != string(bb.RunRunning):
			return nil
		}
	}
	return nil
}

func (p *progress) taskChanged(ctx context.Context, change bb.Change) error {
	t, err := p.board.Task(ctx, change.Task)
	if err != nil {
		return err
	}
	t.State = bb.TaskState(change.State) // the task itself may be further on by now
	p.mu.Lock()
	wasLeased := p.open[t.ID].State == bb.TaskLeased
	if p.open[t.ID] = t; !t.State.Open() {
		delete(p.open, t.ID)
		p.finished++
	}
	p.mu.Unlock()

	switch t.State {
	case bb.TaskLeased:
		e, err := p.board.Entry(ctx, t.Entry)
		p.say(t, cli.Dim, "started", fmt.Sprintf("%s %s: %s", e.Kind, e.ID, cli.OneLine(e.Content(), 100)))
		return err
	case bb.TaskDone:
		p.say(t, cli.Green, "done", fmt.Sprintf("%s in %s", cli.Count(len(t.Outputs), "entry"), took(t.Started, t.Finished)))
	case bb.TaskFailed:
		p.say(t, cli.Red, "failed", t.Reason)
	case bb.TaskRetrying, bb.TaskEscalated:
		p.say(t, cli.Yellow, string(t.State), t.Reason)
	case bb.TaskReady:
		if wasLeased {
			p.say(t, cli.Yellow, "returned", t.Reason)
		}
	}
	return nil
}

func (p *progress) say(t bb.Task, style cli.Style, event, detail string) {
	line := fmt.Sprintf("%5s %-12s %s %s", t.ID, t.Role, style.Paint(os.Stderr, fmt.Sprintf("%-9s", event)), cli.OneLine(detail, 0))
	if width := cli.Width(os.Stderr); width > 0 {
		line = ansi.Truncate(line, width-1, "…")
	}
	fmt.Fprintln(p.screen, line)
}

// keepShowing redraws the status line, and says when the run waits for a role
// that nobody holds.
func (p *progress) keepShowing(ctx context.Context) {
	ticker := time.NewTicker(frameEvery)
	defer ticker.Stop()
	start, said := time.Now(), map[string]bool{}
	for frame := 1; ; frame++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		p.mu.Lock()
		open, finished := slices.Collect(maps.Values(p.open)), p.finished
		p.mu.Unlock()
		p.screen.setStatus(fmt.Sprintf("%c %s · %d of %s finished · %s", spinner[frame%len(spinner)],
			time.Since(start).Truncate(time.Second), finished, cli.Count(finished+len(open), "task"),
			cmp.Or(strings.Join(rolesIn(open, bb.TaskLeased), ", "), "waiting")))
		if frame%lookForAgents == 0 {
			p.sayWhoIsMissing(ctx, rolesIn(open, bb.TaskReady), said)
		}
	}
}

func (p *progress) sayWhoIsMissing(ctx context.Context, wanted []string, said map[string]bool) {
	agents, err := p.board.Agents(ctx)
	for _, role := range wanted {
		held := slices.ContainsFunc(agents, func(a bb.Agent) bool {
			return a.Team == p.run.Team && slices.Contains(a.Roles, role) && (a.Run == 0 || a.Run == p.run.ID)
		})
		if err == nil && !held && !said[role] {
			said[role] = true
			fmt.Fprintf(p.screen, "No agent holds role %s. Start one with: %s\n", role, cli.Safe(p.agentCommand))
		}
	}
}

func rolesIn(tasks []bb.Task, state bb.TaskState) []string {
	var roles []string
	for _, t := range tasks {
		if t.State == state && !slices.Contains(roles, t.Role) {
			roles = append(roles, t.Role)
		}
	}
	slices.Sort(roles)
	return roles
}
