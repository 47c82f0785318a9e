package runs

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// What each item adds to a limit that the team file leaves at its default.
const (
	tasksPerItem  = 20
	tokensPerItem = 100_000
	timePerItem   = 5 * time.Minute
)

// What each byte of the items' files adds, since documents are read whole. A byte of a compressed
// file may hold several of text, and a local model reads about 100 of those a second.
const (
	tokensPerByte = 4
	timePerByte   = 20 * time.Millisecond
	maxBytes      = 100 << 30 // so that no limit overflows
)

// poster is the role that a run over items adds to its team. Whoever starts the run works it.
// Its task on the goal is open until the last item is posted, so the run's gathers wait for
// all the items, even if that process is killed. The task fails if a file cannot be read,
// which tells the gathers and lets a retry read the file again.
var poster = bb.Role{Name: "post-items", When: []string{bb.KindGoal}, Writes: bb.KindItem, Attempts: 100}

// RulesForItems are a team's rules for a run over count items, whose files have
// so many bytes. Give its goal the
// paths of the items as tags, post them beneath it, and then call [EndPosting].
func RulesForItems(t *team.Team, count int, bytes int64) bb.Rules {
	bytes = min(bytes, maxBytes)
	rules, set := t.Rules(), t.Declared.Limits
	l := &rules.Limits
	l.Tasks = cmp.Or(set.Tasks, l.Tasks+count*tasksPerItem)
	l.Tokens = cmp.Or(set.Tokens, l.Tokens+count*tokensPerItem+int(bytes)*tokensPerByte)
	l.Time = cmp.Or(set.Time, l.Time+time.Duration(count)*timePerItem+time.Duration(bytes)*timePerByte)
	rules.Roles = append(rules.Roles, poster)
	return rules
}

// PostingTask returns the poster's task, or the zero Task if the run is not one over items.
func PostingTask(ctx context.Context, board *bb.Client, run bb.Run) (bb.Task, error) {
	for t, err := range board.Tasks(ctx, bb.Filter{Run: run.ID}) {
		if err != nil || t.Role == poster.Name {
			return t, err
		}
		if t.Entry != run.ID { // those on the goal come first
			break
		}
	}
	return bb.Task{}, nil
}

// PathsToPost returns the paths of a run's items, if it has some still to post.
func PathsToPost(ctx context.Context, board *bb.Client, run bb.Run) ([]string, error) {
	task, err := PostingTask(ctx, board, run)
	if err != nil || !task.State.Open() {
		return nil, err
	}
	goal, err := board.Entry(ctx, run.ID)
	return goal.Tags, err
}

const couldNotRead = "could not read "

// Unread returns the files that [EndPosting] was told of, as far as the task's reason has room for them.
func Unread(posting bb.Task) []string {
	if files, failed := strings.CutPrefix(posting.Reason, couldNotRead); failed && posting.State == bb.TaskFailed {
		return strings.Split(files, ", ")
	}
	return nil
}

// EndPosting finishes the poster's task, or fails it if some files could not be read. It takes
// the lease only now, so that an interruption leaves none to wait out. It has nothing to do
// if the run stops, or another process gets there first.
func EndPosting(ctx context.Context, board *bb.Client, task bb.Task, unread []string) error {
	var outcome protocol.Outcome
	if len(unread) > 0 {
		outcome = protocol.Outcome{Error: couldNotRead + strings.Join(unread, ", "), Final: true}
	}
	self := bb.Agent{ID: "coordinator-run", Team: task.Team, Roles: []string{poster.Name}, Run: task.Run}
	for {
		if t, err := board.Task(ctx, task.ID); err != nil || !t.State.Open() {
			return err
		}
		if lease, err := protocol.Of(board).LeaseWithin(ctx, time.Second, self); err != nil {
			return err
		} else if lease != nil {
			if err := protocol.Of(board).Finish(context.WithoutCancel(ctx), lease.Fence, outcome); !errors.Is(err, bb.ErrLeaseLost) { // as after an erasure
				return err
			}
		}
	}
}
