package runs

import (
	"context"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Break is one reason why an edited team file cannot finish an open run. Package roles documents it.
type Break struct {
	Run     bb.EntryID `json:"run"`
	Task    bb.TaskID  `json:"task"`
	Role    string     `json:"role"`
	Tool    string     `json:"tool,omitempty"`
	Message string     `json:"-"`
}

// Breaks returns all that keeps t from finishing the open runs of its team, oldest run first.
func Breaks(ctx context.Context, board *bb.Client, t *team.Team) (all []Break, _ error) {
	for run, err := range board.Runs(ctx, bb.Filter{}) {
		if err != nil {
			return nil, err
		}
		some, err := breaksIn(ctx, board, t, run)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// WaysForward says what can be done about a run that a team file cannot finish.
func WaysForward(run, file string) string {
	return fmt.Sprintf(`Do one of these:
  Put the old file back, and finish the run: coordinator run --team %[2]s --resume %[1]s
  Start it again under the new file:         coordinator rerun %[1]s --team %[2]s
  Give it up:                                coordinator cancel %[1]s`, run, file)
}

func breaksIn(ctx context.Context, board *bb.Client, t *team.Team, run bb.Run) (breaks []Break, _ error) {
	if run.Ended() || run.Team != t.Declared.Team {
		return nil, nil
	}
	rules, err := board.Rules(ctx, run.Rules)
	if err != nil || rules.File == t.Declared.File {
		return nil, err
	}
	open, err := tasksWhere(ctx, board, run, func(task bb.Task) bool { return task.State.Open() })
	if err != nil {
		return nil, err
	}
	for _, role := range rules.Roles {
		if why := agent.CheckRole(t, role); why != nil && role.Name != poster.Name {
			if task, how := needs(rules, open, role); task != 0 {
				breaks = append(breaks, Break{Run: run.ID, Task: task, Role: role.Name, Message: fmt.Sprintf("task %s %s %s, but %v", task, how, role.Name, why)})
			}
		}
	}
	mayHaveCalls := slices.DeleteFunc(open, func(task bb.Task) bool {
		role := rules.Role(task.Role)
		return task.Token == 0 || role.Person != nil || role.External != nil || agent.CheckRole(t, role) != nil
	})
	calls, err := brokenCalls(ctx, board, t, mayHaveCalls)
	return append(breaks, calls...), err
}

// needs returns an open task that is the role's or else one that may wake it, and says which.
func needs(rules bb.Rules, open []bb.Task, role bb.Role) (_ bb.TaskID, how string) {
	first := map[string]bb.TaskID{}
	for _, task := range slices.Backward(open) {
		first[task.Role] = task.ID
	}
	if task := first[role.Name]; task != 0 {
		return task, "is open for"
	}
	for _, from := range rules.Roles {
		if task := first[from.Name]; task != 0 && contract.MayWake(rules, from, role) {
			return task, "may lead to work for"
		}
	}
	return 0, ""
}

// brokenCalls checks the journals of some tasks of one run.
func brokenCalls(ctx context.Context, board *bb.Client, t *team.Team, tasks []bb.Task) (breaks []Break, _ error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	notes := map[bb.TaskID][]bb.Entry{}
	kinds := []string{bb.KindApproval, bb.KindDecision, bb.KindToolCall, bb.KindToolResult}
	for e, err := range board.Entries(ctx, bb.Filter{Run: tasks[0].Run, Kinds: kinds}) {
		if err != nil {
			return nil, err
		}
		if e.Kind == bb.KindToolResult {
			e.Text = "" // it may be megabytes
		}
		if e.System {
			notes[e.Task] = append(notes[e.Task], e)
		}
	}
	for _, task := range tasks {
		if notes[task.ID] == nil {
			continue
		}
		on, err := board.Entry(ctx, task.Entry)
		if err != nil {
			return nil, err
		}
		calls, err := agent.CheckCalls(ctx, t, protocol.Lease{Task: task, Entry: on}, notes[task.ID])
		if err != nil {
			return nil, err
		}
		for _, call := range calls {
			breaks = append(breaks, Break{task.Run, task.ID, task.Role, call.Tool, fmt.Sprintf("task %s has its %v", task.ID, call)})
		}
	}
	return breaks, nil
}

// OfOtherVersions returns the tasks of a run that were last taken by an agent whose team file is not the run's.
func OfOtherVersions(ctx context.Context, board *bb.Client, run bb.Run) (ids []bb.TaskID, _ error) {
	rules, err := board.Rules(ctx, run.Rules)
	if err != nil || rules.File == "" {
		return nil, err
	}
	tasks, err := tasksWhere(ctx, board, run, func(task bb.Task) bool { return task.File != "" && task.File != rules.File })
	for _, task := range tasks {
		ids = append(ids, task.ID)
	}
	return ids, err
}

func tasksWhere(ctx context.Context, board *bb.Client, run bb.Run, wanted func(bb.Task) bool) (tasks []bb.Task, _ error) {
	for task, err := range board.Tasks(ctx, bb.Filter{Run: run.ID}) {
		if err != nil {
			return nil, err
		}
		if wanted(task) {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}
