package teamtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxAnswers ends a task that a repeated answer and a repeated reply would keep going for ever.
const maxAnswers = 100

// errNoAnswer says that the script has no answer that could be given now.
var errNoAnswer = errors.New("no answer is left")

// actAsPeople gives every scripted answer that can be given now, and reports whether there was any.
// given counts the answers to each task so far.
func (t *trial) actAsPeople(ctx context.Context, given map[bb.TaskID]int) (answered bool, _ error) {
	for ; ; answered = true {
		if err := t.answerOne(ctx, given); errors.Is(err, errNoAnswer) {
			return answered, nil
		} else if err != nil {
			return false, err
		}
	}
}

// answerOne answers the oldest task that waits or has failed, of those that the script has an answer for.
// It looks afresh each time, since an answer may reopen the gathers above its task.
func (t *trial) answerOne(ctx context.Context, given map[bb.TaskID]int) error {
	asks, err := t.board.Inbox(ctx, bb.Filter{Run: t.run.ID})
	if err != nil {
		return err
	}
	tasks, err := protocol.Collect(t.board.Tasks(ctx, bb.Filter{Run: t.run.ID}))
	if err = cmp.Or(err, t.names.catchUp(ctx, t.board)); err != nil {
		return err
	}
	for _, task := range tasks {
		i := slices.IndexFunc(asks, func(ask bb.Ask) bool { return ask.ID == task.ID })
		a := take(t, t.People[task.Role], task.Entry, func(a answer) bool { return a.Retry && task.State == bb.TaskFailed || !a.Retry && i >= 0 })
		if a == nil {
			continue
		}
		switch given[task.ID]++; {
		case given[task.ID] > maxAnswers:
			err = fmt.Errorf("the task has had %d answers, and would never end", maxAnswers)
		case a.Retry:
			_, err = t.board.Retry(ctx, bb.Retry{Task: task.ID})
		default:
			err = t.reply(ctx, asks[i], a)
		}
		if err != nil {
			return fmt.Errorf("the answer on line %d, to %s, was not taken: %w", a.line, t.names.describe(task.Role, task), err)
		}
		return nil
	}
	return errNoAnswer
}

func (t *trial) reply(ctx context.Context, ask bb.Ask, a *answer) (err error) {
	said := bb.Reply{Task: ask.ID, Approve: a.Approve, AsResult: a.AsResult}
	if said.Text, err = t.names.expand(a.Text, ask.Inputs); err != nil {
		return err
	}
	if said.Data, err = t.names.expandJSON(a.Data, ask.Inputs); err != nil {
		return err
	}
	_, err = t.board.Reply(ctx, said)
	return err
}
