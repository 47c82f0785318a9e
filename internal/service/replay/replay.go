// Package replay derives the prompts of a recorded run again, previews one, or plans a rerun, without calling a model.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Result is one call of a run, as it was and as the team would make it now.
type Result struct {
	Call    bb.CallID `json:"call,omitzero"` // zero if the run made no such call
	Task    bb.TaskID `json:"task"`
	Role    string    `json:"role"`
	Purpose string    `json:"purpose"`
	Was     string    `json:"-"` // the request's body
	Now     string    `json:"-"` // empty if the call is no longer made
	// Reason says why the call is no longer made, if the task could not get that far.
	Reason string `json:"reason,omitempty"`
}

// PredatesDates reports whether the call was recorded by the first release, whose prompts had no date.
func (r Result) PredatesDates() bool {
	const date = "Today is "
	return r.Was != "" && !strings.Contains(r.Was, date) && strings.Contains(r.Now, date)
}

// Run derives each recorded call of a run again, from the board as that call
// read it. Replies and tool results come from the record, so it calls no model, runs
// no tool and writes nothing. It does start MCP servers, to list their tools.
func Run(ctx context.Context, board *bb.Client, t *team.Team, run bb.EntryID) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		s, err := newReplayer(ctx, board, t)
		if err != nil {
			yield(Result{}, err)
			return
		}
		defer s.Close()
		attempts, notes, err := recordOf(ctx, board, run)
		for _, calls := range attempts {
			var replayed []Result
			if replayed, err = s.replay(ctx, calls, notes[calls[0].Task]); err != nil {
				break
			}
			for _, r := range replayed {
				if !yield(r, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Result{}, err)
		}
	}
}

// Preview returns the receipt of the call that a role would make now for an entry,
// without making it. It searches by words alone, and its notes say what else differs.
func Preview(ctx context.Context, board *bb.Client, t *team.Team, role string, entry bb.EntryID) (bb.Receipt, error) {
	s, err := newReplayer(ctx, board, t)
	if err != nil {
		return bb.Receipt{}, err
	}
	defer s.Close()
	r := &recording{at: protocol.TaskSpec{Role: role, Entry: entry}}
	if err = s.attempt(ctx, r); !errors.Is(err, gate.ErrNoReply) {
		return bb.Receipt{}, err
	}
	receipt := *r.pairs[len(r.pairs)-1].now
	receipt.Role = role
	if digests := len(r.pairs) - 1; digests > 0 {
		receipt.Notes = []string{fmt.Sprintf("the inputs do not fit, so %d digests would be made first; here they are cut without a model", digests)}
	}
	if slices.ContainsFunc(receipt.Omitted, func(p bb.Placement) bool { return p.Layer == string(contextview.Memory) }) {
		receipt.Notes = append(receipt.Notes, "the oldest history would first be condensed into episodes")
	}
	if t.Embeds() {
		receipt.Notes = append(receipt.Notes, "embeddings are left out, since the query's would take a request")
	}
	return receipt, nil
}

// A replayer derives a team's requests again, one attempt at a time.
type replayer struct {
	*agent.DryRun
	team   *team.Team
	client *bb.Client
	seq    uint64 // no entry has an id above it
}

func newReplayer(ctx context.Context, client *bb.Client, t *team.Team) (replayer, error) {
	seq, err := client.Seq(ctx)
	if err != nil {
		return replayer{}, err
	}
	dry, err := agent.NewDryRun(t)
	return replayer{dry, t, client, seq}, err
}

// attempt works a recording's task for as long as the recording has replies.
func (s replayer) attempt(ctx context.Context, r *recording) error {
	t := s.team
	role := t.Roles[r.at.Role]
	if role == nil || role.Engine != team.EngineModel {
		return bb.ErrInvalid.With("team %s has no role %q that a model works", t.Declared.Team, r.at.Role)
	}
	entry, err := s.client.Entry(ctx, r.at.Entry)
	if err != nil {
		return err
	}
	r.client, r.at.Rules, r.lastID = protocol.Of(s.client), t.Rules(), bb.EntryID(s.seq)
	if t.Embeds() {
		r.model = t.Embeddings.Name
	}
	task := bb.Task{ID: r.at.Task, Board: entry.Board, Run: cmp.Or(entry.Run, entry.ID), Role: role.Name, Entry: entry.ID, Token: 1, Redo: r.redo}
	if len(r.calls) > 0 {
		task.Token = r.calls[0].Token
	}
	return s.Attempt(ctx, protocol.Lease{Task: task, Entry: entry}, r, r)
}

func (s replayer) replay(ctx context.Context, calls []bb.Call, notes []bb.Entry) ([]Result, error) {
	r := &recording{}
	for _, call := range calls {
		receipt, err := s.client.Receipt(ctx, call.ID)
		if err != nil {
			return nil, err
		}
		if receipt.Pruned {
			return nil, bb.ErrNotFound.With("the receipt of call %s has been %s, so its run cannot be replayed", call.ID, protocol.Fate(receipt))
		}
		r.calls = append(r.calls, receipt)
	}
	task, err := s.client.Task(ctx, calls[0].Task)
	if err != nil {
		return nil, err
	}
	r.at, r.redo = protocol.TaskSpec{Role: task.Role, Entry: task.Entry, Task: task.ID}, task.Redo
	// An attempt that resumes runs the approved tool between its first read and its first call.
	began := r.calls[0].Seq
	if reads := r.calls[0].Reads; len(reads) > 0 {
		began = reads[0].Seq
	}
	r.notes = slices.DeleteFunc(slices.Clone(notes), func(e bb.Entry) bool { return e.Seq <= began })

	err = s.attempt(ctx, r)
	if ctx.Err() != nil || errors.Is(err, bb.ErrUnavailable) || errors.Is(err, bb.ErrInternal) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	reached := len(r.pairs)
	r.skip(len(r.calls))
	replayed := make([]Result, len(r.pairs))
	for i, d := range r.pairs {
		if err := s.checkNotPruned(ctx, d); err != nil {
			return nil, err
		}
		replayed[i] = Result{Task: task.ID, Role: task.Role, Purpose: cmp.Or(d.was, d.now).Purpose}
		if d.was != nil {
			replayed[i].Call, replayed[i].Was = d.was.ID, d.was.Request
		}
		if d.now != nil {
			replayed[i].Now = d.now.Request
		} else if err != nil && i >= reached {
			replayed[i].Reason = err.Error()
		}
	}
	return replayed, nil
}

// checkNotPruned fails if a call differs because an entry that it saw has been pruned,
// which is no doing of the team's.
func (s replayer) checkNotPruned(ctx context.Context, d callPair) error {
	if d.was == nil || d.now == nil {
		return nil
	}
	shown := map[bb.EntryID]bool{0: true}
	for _, p := range d.now.Included {
		shown[p.ID] = true
	}
	for _, p := range d.was.Included {
		if shown[p.ID] {
			continue
		}
		if _, err := s.client.Entry(ctx, p.ID); err != nil {
			return fmt.Errorf("call %s cannot be replayed without all that it saw: %w", d.was.ID, err)
		}
	}
	return nil
}

// recordOf returns a run's calls by attempt, and its notes by task.
func recordOf(ctx context.Context, board *bb.Client, run bb.EntryID) (attempts [][]bb.Call, notes map[bb.TaskID][]bb.Entry, err error) {
	place := map[protocol.Fence]int{}
	for call, err := range board.Calls(ctx, bb.Filter{Run: run}) {
		if err != nil {
			return nil, nil, err
		}
		if call.Purpose == gate.PurposeProbe { // which no team file has a say in
			continue
		}
		lease := protocol.Fence{Task: call.Task, Token: call.Token}
		if _, known := place[lease]; !known {
			place[lease], attempts = len(attempts), append(attempts, nil)
		}
		attempts[place[lease]] = append(attempts[place[lease]], call)
	}
	notes = map[bb.TaskID][]bb.Entry{}
	for e, err := range board.Entries(ctx, bb.Filter{Run: run, History: true, Kinds: []string{bb.KindDigest, bb.KindToolCall, bb.KindToolResult}}) {
		if err != nil {
			return nil, nil, err
		}
		notes[e.Task] = append(notes[e.Task], e)
	}
	return attempts, notes, nil
}
