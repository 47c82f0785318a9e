package eval

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// A turn is an earlier exchange of the conversation that a question ends.
type turn struct{ User, Assistant string }

const (
	// conversationScope is that of a question with turns, unless it names its own.
	conversationScope = "eval-conversation"

	assistant = "assistant"
	replyKind = "answer"
)

// playedRules are those of a played turn. Their one role is external, and eval works it.
var playedRules = bb.Rules{
	Team: "eval-turns", Reads: []string{entriesBoard}, Result: replyKind, Limits: bb.Limits{Time: defaultRunTime},
	Roles: []bb.Role{{Name: assistant, When: []string{bb.KindGoal}, Writes: replyKind, External: &bb.Contract{}}},
}

// play makes each of a question's turns a finished run, and returns the goal that follows
// them. The first run makes a new board, so no question sees the turns of another.
func (s *tempBoard) play(ctx context.Context, q *question) (bb.Entry, error) {
	goal := q.goal()
	for i, t := range q.turns {
		earlier := goal
		earlier.Text = t.User
		lease, err := s.leaseGoal(ctx, earlier)
		if err == nil {
			said := bb.Write{Entry: bb.Entry{Kind: replyKind, Text: t.Assistant}}
			err = protocol.Of(s.client).Finish(ctx, lease.Fence, protocol.Outcome{Entries: []bb.Write{said}})
		}
		if err != nil {
			return goal, fmt.Errorf("play turn %d: %w", i+1, err)
		}
		goal.Board = lease.Task.Board
	}
	return goal, nil
}

// leaseGoal starts a run, and leases its one task.
func (s *tempBoard) leaseGoal(ctx context.Context, goal bb.Entry) (protocol.Lease, error) {
	run, err := runs.Start(ctx, s.client, playedRules, goal)
	if err != nil {
		return protocol.Lease{}, err
	}
	return protocol.Of(s.client).Lease(ctx, bb.Agent{ID: "eval-" + run.ID.String(), Team: run.Team, Roles: []string{assistant}, Run: run.ID, Slots: 1})
}

// withLastTurn plays a question's turns, starts its own run, and calls fn with the
// viewer of that run's task.
func (e *evaluation) withLastTurn(ctx context.Context, s *tempBoard, q *question, fn func(viewer) error) error {
	goal, err := s.play(ctx, q)
	if err != nil {
		return err
	}
	lease, err := s.leaseGoal(ctx, goal)
	if err != nil {
		return err
	}
	board := protocol.Of(s.client)
	leased, stopRenewing := board.KeepAlive(ctx, lease)
	defer stopRenewing()
	err = fn(func(budget int, t *team.Team) ([]bb.Placement, error) {
		return e.taskView(leased, board, lease, bb.Contract{Budget: budget}, t)
	})
	if err != nil {
		return err
	}
	return board.Finish(ctx, lease.Fence, protocol.Outcome{})
}

// taskView reads and packs the view of a leased task, as an agent does for a program.
func (e *evaluation) taskView(ctx context.Context, board protocol.Client, lease protocol.Lease, c bb.Contract, t *team.Team) ([]bb.Placement, error) {
	embedder, err := view.NewEmbedder(t)
	if err != nil {
		return nil, err
	}
	var (
		m       protocol.Material
		trouble error
		query   = view.QueryFor(c)
		fetch   = func(q protocol.Query) (protocol.Material, error) { return board.Material(ctx, lease.Fence, q) }
	)
	if query.Text = lease.Entry.Content(); embedder == nil {
		m, err = fetch(query)
	} else {
		m, trouble, err = embedder.Read(ctx, board.Client, query, fetch, func() (bool, error) { return false, nil })
	}
	if err = cmp.Or(err, trouble); err != nil {
		return nil, err
	}
	input, entries, err := view.NewCandidates(query, m).ForProgram(lease, c, e.Tokenizer)
	shown := make([]bb.Placement, len(entries))
	for i, entry := range entries {
		shown[i] = bb.Placement{ID: entry.ID, Cut: !strings.Contains(input.View, contextview.Quote(entry.Content()))}
	}
	return shown, err
}
