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
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/explain"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

const (
	frameInterval = 100 * time.Millisecond
	// agentCheckFrames is the number of frames between checks for roles with no agent.
	agentCheckFrames = 30
	// delayCheckInterval is long enough for most single faults to pass unmentioned.
	delayCheckInterval = time.Second
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress prints a run's tasks as they start and finish, whichever agent works them.
type progress struct {
	board        *bb.Client
	run          bb.Run
	screen       *screen
	agentCommand string // starts an agent for this run
	batch        bool   // a run over items, which has so many tasks that only problems are printed
	lastSeq      uint64 // the last change that was handled
	othersNoted  int    // how many tasks noteOtherVersions has named

	mu       sync.Mutex
	open     map[bb.TaskID]bb.Task
	finished map[bb.TaskID]bool
}

// start picks the first change to show: the run's first, or the next one if the run
// is resumed or a batch.
func (p *progress) start(ctx context.Context, resumed bool) (err error) {
	if !resumed && !p.batch {
		first, err := p.board.Entry(ctx, p.run.ID)
		p.lastSeq = first.Seq
		return err
	}
	if p.lastSeq, err = p.board.Seq(ctx); err != nil || p.batch {
		return err
	}
	for t, err := range p.board.Tasks(ctx, bb.Filter{Run: p.run.ID}) {
		if err != nil {
			return err
		}
		p.track(t)
	}
	return nil
}

// waitForRun shows progress until the run has ended or is waiting, and returns it.
func (p *progress) waitForRun(ctx context.Context) (bb.Run, error) {
	defer p.screen.setStatus("")
	var showing sync.WaitGroup
	defer showing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	show := p.showStatus
	if p.batch {
		show = p.showBatchStatus
	}
	showing.Go(func() { show(ctx) })
	showing.Go(func() { p.showDelays(ctx) })

	for {
		run, err := p.board.Run(ctx, p.run.ID)
		if err != nil {
			return run, err
		}
		running, changes := run.State == bb.RunRunning, p.board.Changes
		if running {
			changes = p.board.Watch
		}
		for change, err := range changes(ctx, bb.Filter{Board: run.Board, Run: run.ID}, p.lastSeq) {
			if err == nil && change.Task != 0 {
				err = p.taskChanged(ctx, change)
			}
			if err != nil {
				return run, err
			}
			if p.lastSeq = change.Seq; running && stopsRun(change) {
				break
			}
		}
		if !running {
			return run, p.noteOtherVersions(ctx)
		}
	}
}

// noteOtherVersions names the tasks that were worked with another team file than the run started with.
func (p *progress) noteOtherVersions(ctx context.Context) error {
	tasks, err := runs.OfOtherVersions(ctx, p.board, p.run)
	if len(tasks) > p.othersNoted {
		p.othersNoted = len(tasks)
		fmt.Fprintf(p.screen, "Another version of the team file worked %s of this run: %s. No agent with the run's own version was there to take the work.\n",
			cli.Count(len(tasks), "task"), prose.ListFew(tasks))
	}
	return err
}

// stopsRun reports whether a change leaves its run ended or waiting.
func stopsRun(c bb.Change) bool {
	return c.Entry == 0 && c.Task == 0 && c.Call == 0 && c.State != string(bb.RunRunning)
}

func (p *progress) taskChanged(ctx context.Context, change bb.Change) error {
	if p.batch {
		return p.printProblem(ctx, change)
	}
	t, err := p.board.Task(ctx, change.Task)
	if err != nil {
		return err
	}
	if wasKept(p.run, change, t) {
		return nil
	}
	t.State = bb.TaskState(change.State) // the task itself may be further on by now
	was := p.track(t)
	switch t.State {
	case bb.TaskLeased:
		e, err := p.board.Entry(ctx, t.Entry)
		p.printEvent(t, cli.Dim, "started", fmt.Sprintf("%s %s: %s", e.Kind, e.ID, cli.OneLine(e.Content(), 100)))
		return err
	case bb.TaskDone:
		p.printEvent(t, cli.Green, "done", fmt.Sprintf("%s in %s", cli.Count(len(t.Outputs), "entry"), elapsed(t.Started, t.Finished)))
	case bb.TaskFailed:
		p.printEvent(t, cli.Red, "failed", t.Reason)
	case bb.TaskRetrying, bb.TaskEscalated, bb.TaskWaiting:
		p.printEvent(t, cli.Yellow, string(t.State), t.Reason)
	case bb.TaskReady:
		if was == bb.TaskLeased && (t.Reason != "" || p.run.RerunOf == 0) {
			p.printEvent(t, cli.Yellow, "returned", t.Reason)
		}
	}
	return nil
}

// wasKept reports whether a change has a task of a rerun ask a person, whose earlier word has answered that already.
func wasKept(run bb.Run, change bb.Change, now bb.Task) bool {
	asked := bb.TaskState(change.State)
	return run.RerunOf != 0 && (asked == bb.TaskWaiting || asked == bb.TaskEscalated) && now.State != asked
}

// track records a task as open or finished. It returns its previous state, if that was open.
func (p *progress) track(t bb.Task) bb.TaskState {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.open[t.ID].State
	if t.State.Open() {
		p.open[t.ID] = t
		delete(p.finished, t.ID)
	} else {
		p.finished[t.ID] = true
		delete(p.open, t.ID)
	}
	return was
}

func (p *progress) printEvent(t bb.Task, style cli.Style, event, detail string) {
	line := fmt.Sprintf("%5s %-12s %s %s", t.ID, t.Role, style.Paint(os.Stderr, fmt.Sprintf("%-9s", event)), cli.OneLine(detail, 0))
	if width := cli.Width(os.Stderr); width > 0 {
		line = ansi.Truncate(line, width-1, "…")
	}
	fmt.Fprintln(p.screen, line)
}

// everyTick calls fn at each interval until ctx ends, counting ticks from 1.
func everyTick(ctx context.Context, interval time.Duration, fn func(tick int)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for tick := 1; ; tick++ {
		select {
		case <-ticker.C:
			fn(tick)
		case <-ctx.Done():
			return
		}
	}
}

// showStatus redraws the status line until ctx ends, and warns when the run waits
// for a role that no agent holds.
func (p *progress) showStatus(ctx context.Context) {
	start, warned := time.Now(), map[string]bool{}
	everyTick(ctx, frameInterval, func(frame int) {
		p.mu.Lock()
		open, finished := slices.Collect(maps.Values(p.open)), len(p.finished)
		p.mu.Unlock()
		p.screen.setStatus(fmt.Sprintf("%c %s · %d of %s finished · %s", spinner[frame%len(spinner)],
			time.Since(start).Truncate(time.Second), finished, cli.Count(finished+len(open), "task"),
			cmp.Or(strings.Join(rolesIn(open, bb.TaskLeased), ", "), "waiting")))
		if frame%agentCheckFrames == 0 {
			p.warnMissingAgents(ctx, rolesIn(open, bb.TaskReady), warned)
		}
	})
}

// showDelays says when the run waits for its turn or a model's provider, and again each minute that it still does.
func (p *progress) showDelays(ctx context.Context) {
	var (
		said   string
		saidAt time.Time
	)
	everyTick(ctx, delayCheckInterval, func(int) {
		run, err := p.board.Run(ctx, p.run.ID) // waitForRun reports any error
		if err == nil && (run.Delayed > 0 || run.Behind != 0 && !run.OnHold) && (run.Reason != said || time.Since(saidAt) > time.Minute) {
			said, saidAt = run.Reason, time.Now()
			fmt.Fprintf(p.screen, "Run %s is %s.\n", run.ID, cli.OneLine(run.Reason, 0))
		}
	})
}

func (p *progress) warnMissingAgents(ctx context.Context, roles []string, warned map[string]bool) {
	agents, err := p.board.Agents(ctx)
	rules, rulesErr := p.board.Rules(ctx, p.run.Rules)
	if cmp.Or(err, rulesErr) != nil {
		return // waitForRun reports the error
	}
	for _, role := range roles {
		if protocol.CanLease(agents, bb.Task{Team: p.run.Team, Role: role, Run: p.run.ID}) || warned[role] {
			continue
		}
		warned[role] = true
		if rules.Role(role).External != nil {
			fmt.Fprintf(p.screen, "No worker holds role %s of team %s. It is external, so %s.\n", role, p.run.Team, explain.ExternalAdvice)
		} else {
			fmt.Fprintf(p.screen, "No agent holds role %s. Start one with: %s\n", role, cli.Safe(p.agentCommand))
		}
		if slices.ContainsFunc(agents, func(a bb.Agent) bool { return a.Team == rules.Team && a.File != "" && a.File != rules.File }) {
			fmt.Fprintf(p.screen, "Some agents have another version of the team file, which may lack that role. "+
				"If so, start one with the run's version, or use: coordinator rerun %s --team FILE, or: coordinator cancel %[1]s\n", p.run.ID)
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

// showBatchStatus shows a batch as one bar, from the run's own counts.
func (p *progress) showBatchStatus(ctx context.Context) {
	bar := cli.NewBar()
	start, warned := time.Now(), map[string]bool{}
	everyTick(ctx, 2*frameInterval, func(frame int) {
		run, err := p.board.Run(ctx, p.run.ID)
		if err != nil {
			return // waitForRun reports the error
		}
		finished, tasks := run.Tasks-run.Open, run.Tasks
		text := fmt.Sprintf("%d of %s finished · %s · %d tokens · %s", finished, cli.Count(tasks, "task"),
			cli.Count(run.Usage.Calls, "call"), run.Usage.Tokens(), time.Since(start).Truncate(time.Second))
		if trouble := run.Failed + run.Escalated; trouble > 0 {
			text += fmt.Sprintf(" · %d failed or escalated", trouble)
		}
		if cli.Width(os.Stderr) > 0 {
			p.screen.setStatus(cli.BarText(int64(finished), int64(tasks)) + " " + text)
		} else {
			bar.Set(int64(finished), int64(tasks), text)
		}
		if frame%(agentCheckFrames/2) == 0 && run.State == bb.RunRunning && run.Reason != "" {
			p.warnMissingAgents(ctx, p.queuedRoles(ctx), warned)
		}
	})
}

// queuedRoles returns the roles of the run's team that have a task ready.
func (p *progress) queuedRoles(ctx context.Context) (roles []string) {
	queues, _ := protocol.Of(p.board).Queues(ctx) // the next check tries again
	for _, q := range queues {
		if q.Team == p.run.Team && q.Ready > 0 {
			roles = append(roles, q.Role)
		}
	}
	return roles
}

// printProblem prints a task that failed, is retrying or needs a person, with its item's source.
func (p *progress) printProblem(ctx context.Context, change bb.Change) error {
	style, troubled := map[bb.TaskState]cli.Style{
		bb.TaskFailed: cli.Red, bb.TaskRetrying: cli.Yellow, bb.TaskEscalated: cli.Yellow, bb.TaskWaiting: cli.Yellow,
	}[bb.TaskState(change.State)]
	if !troubled {
		return nil
	}
	t, err := p.board.Task(ctx, change.Task)
	if err != nil || wasKept(p.run, change, t) {
		return err
	}
	item, err := itemOfTask(ctx, p.board, t)
	p.printEvent(t, style, change.State, onItem(item, t.Reason))
	return err
}
