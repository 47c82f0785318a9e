package teamtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/runs"
)

const (
	caseBoard = "case"
	docsBoard = "case-docs"
	// batchEntries keeps a request well within what a coordinator takes.
	batchEntries = 200
)

// start fills the board with what the case gives, and posts its goal and items.
func (t *trial) start(ctx context.Context) (err error) {
	rules, goal := t.file.team.Rules(), t.Goal.onBoard(bb.KindGoal)
	var files *documents.Items
	overItems := t.Items != nil || t.Each != nil || t.Unreadable != nil
	if overItems {
		var paths []string
		for _, path := range t.Each {
			paths = append(paths, within(t.file.Dir, path))
		}
		if files, err = documents.FindItems(ctx, nil, documents.Encoding{}, paths...); err != nil {
			return err
		}
		rules = runs.RulesForItems(t.file.team, files.Count+len(t.Items), files.Bytes+int64(len(asJSON(t.Items))))
	}
	if rules.Reads, err = t.fillBoards(ctx); err != nil {
		return err
	}
	for i, turn := range t.Earlier {
		if err := t.postTurn(ctx, turn, turnName(i)); err != nil {
			return fmt.Errorf("earlier turn %d: %w", i+1, err)
		}
	}
	if t.run, err = runs.Start(ctx, t.board, rules, goal); err != nil {
		return err
	}
	if t.names.given[t.run.ID] = cmp.Or(t.Goal.Name, goalName); !overItems {
		return nil
	}
	return t.postItems(ctx, files)
}

// fillBoards posts the entries and documents, and returns the other boards that views draw on.
// One that the team reads and the case leaves empty is not among them, since it does not exist.
func (t *trial) fillBoards(ctx context.Context) (reads []string, _ error) {
	for _, name := range t.file.team.Declared.Reads {
		if slices.ContainsFunc(t.Entries, func(e entry) bool { return e.Board == name }) {
			reads = append(reads, name)
		}
	}
	if t.Docs != "" {
		report, err := documents.Sync(ctx, t.board, documents.Options{Board: docsBoard}, within(t.file.Dir, t.Docs))
		if unread := unreadPaths(report); err == nil && (report.Files == 0 || unread != nil) {
			err = fmt.Errorf("cannot read the documents in %s", cmp.Or(prose.ListFew(unread), t.Docs))
		}
		if err != nil {
			return nil, err
		}
	}
	if t.Docs != "" || slices.ContainsFunc(t.Entries, func(e entry) bool { return e.Board == docsBoard }) {
		reads = append(reads, docsBoard)
	}
	return reads, t.post(ctx, t.Entries)
}

// post writes entries in their order. Only those with a name go one by one, since that tells their ids.
func (t *trial) post(ctx context.Context, entries []entry) error {
	var batch bb.Import
	for i, e := range entries {
		posted := e.onBoard(bb.KindPassage)
		if e.Name != "" {
			if err := t.postNamed(ctx, posted, e.Name); err != nil {
				return err
			}
			continue
		}
		batch.Board, batch.Entries = posted.Board, append(batch.Entries, posted)
		if next := i + 1; next < len(entries) && entries[next].Name == "" && entries[next].Board == e.Board && len(batch.Entries) < batchEntries {
			continue
		}
		if _, err := t.board.Import(ctx, batch); err != nil {
			return err
		}
		batch.Entries = nil
	}
	return nil
}

func (t *trial) postNamed(ctx context.Context, e bb.Entry, name string) error {
	e, err := t.board.Post(ctx, bb.Write{Entry: e})
	t.names.given[e.ID] = name
	return err
}

func turnName(index int) string { return fmt.Sprint("earlier.", index+1) }

func resultName(turn string) string { return turn + ".result" }

// postTurn leaves a finished run on the board, as history for the case's own.
func (t *trial) postTurn(ctx context.Context, turn turn, name string) error {
	goal := turn.Goal.onBoard(bb.KindGoal)
	goal.Scope = cmp.Or(goal.Scope, t.Goal.Scope)
	result := cmp.Or(turn.Result, &entry{}).onBoard(cmp.Or(t.file.team.Declared.Result, "answer"))
	role := bb.Role{Name: cmp.Or(result.Author, "assistant"), When: []string{goal.Kind}, Writes: result.Kind, External: &bb.Contract{}}
	run, err := runs.Start(ctx, t.board, bb.Rules{Team: "earlier", Result: result.Kind, Roles: []bb.Role{role}}, goal)
	if err != nil {
		return err
	}
	t.names.given[run.ID] = cmp.Or(turn.Goal.Name, name)
	if err := t.names.catchUp(ctx, t.board); err != nil {
		return err
	}
	if result.Text, err = t.names.expand(result.Text, nil); err != nil {
		return err
	}
	lease, err := protocol.Of(t.board).Lease(ctx, bb.Agent{ID: "test", Team: run.Team, Roles: []string{role.Name}, Run: run.ID})
	if err != nil {
		return err
	}
	if turn.Result == nil {
		return protocol.Of(t.board).Finish(ctx, lease.Fence, protocol.Outcome{})
	}
	if err := protocol.Of(t.board).Finish(ctx, lease.Fence, protocol.Outcome{Entries: []bb.Write{{Entry: result}}}); err != nil {
		return err
	}
	run, err = t.board.Run(ctx, run.ID)
	t.names.given[run.Result] = cmp.Or(turn.Result.Name, resultName(name))
	return err
}

// postItems posts them as --each does, and ends the task that holds the goal's gathers meanwhile.
func (t *trial) postItems(ctx context.Context, files *documents.Items) error {
	goal, err := t.board.Entry(ctx, t.run.ID)
	if err != nil {
		return err
	}
	if _, err := files.Post(ctx, t.board, goal, func(int) {}); err != nil {
		return err
	}
	for i, it := range t.Items {
		e := it.onBoard(bb.KindItem)
		e.Key = cmp.Or(e.Key, e.Place(), fmt.Sprint("item.", i+1))
		e.Parent, e.Scope = goal.ID, cmp.Or(e.Scope, access.ItemScope(goal.ID, e.Key))
		passages := slices.Clone(it.Passages)
		for i := range passages {
			p := &passages[i]
			p.Scope, p.Source, p.Key = e.Scope, cmp.Or(p.Source, e.Source), cmp.Or(p.Key, fmt.Sprint(e.Key, "#", i+1))
		}
		if err := cmp.Or(t.post(ctx, passages), t.postNamed(ctx, e, it.Name)); err != nil {
			return err
		}
	}
	task, err := runs.PostingTask(ctx, t.board, t.run)
	if err != nil {
		return err
	}
	return runs.EndPosting(ctx, t.board, task, slices.Concat(t.Unreadable, unreadPaths(files.Report())))
}

func unreadPaths(report documents.Report) (paths []string) {
	for _, skip := range report.Skipped {
		if skip.Failed {
			paths = append(paths, skip.Path)
		}
	}
	return paths
}
