package server

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	// maxStaleSources is how many changed entries are named beside one result.
	maxStaleSources = 100
	// pageRuns is how many runs one request traces.
	pageRuns = 200
)

func (r request) staleSources(id bb.EntryID) ([]bb.Stale, error) {
	output, err := r.entry(id)
	if err != nil {
		return nil, err
	}
	return read(r, func(tx *store.Tx) ([]bb.Stale, error) {
		rows := provenance.NewTracer(tx).Stale(output)
		if r.caller != nil && len(rows) > 0 { // it sees no entry that has ended, so it learns only that there is one
			return []bb.Stale{{Run: rows[0].Run, Board: rows[0].Board, Team: rows[0].Team, Result: id, State: rows[0].State}}, nil
		}
		return rows[:min(len(rows), maxStaleSources)], nil
	})
}

func listStale(tx *store.Tx, in wire.Pair[bb.Filter, wire.RowCursor]) (answer wire.Pair[wire.Page[bb.Stale], wire.RowCursor], _ error) {
	f, at := in.For, in.With
	if _, err := findBoard(tx, f.Board); f.Board != "" && err != nil {
		return answer, err
	}
	runs := tx.Runs(at.After)
	if f.Run != 0 {
		run, found := tx.Run(f.Run)
		if !found {
			return answer, tx.RunNotFound(f.Run)
		}
		runs = slices.Values([]bb.Run{run})
	}
	var page wire.Page[bb.Stale]
	tracer, traced, bytes := provenance.NewTracer(tx), 0, 0
	for run := range runs {
		if page.More = traced == pageRuns; page.More {
			break
		}
		rows := staleRows(tx, tracer, run, f)
		for _, row := range rows[min(at.Skip, len(rows)):] {
			if page.More = len(page.Items) == pageItems || bytes >= pageBytes; page.More {
				return wire.With(page, at), nil
			}
			page.Items, bytes, at.Skip = append(page.Items, row), bytes+len(row.Old)+len(row.New), at.Skip+1
		}
		traced, at = traced+1, wire.RowCursor{After: uint64(run.ID)}
	}
	return wire.With(page, at), nil
}

// staleRows returns the rows of one run that the filter asks for.
func staleRows(tx *store.Tx, tracer *provenance.Tracer, run bb.Run, f bb.Filter) (rows []bb.Stale) {
	onBoard := f.Board == "" || f.Board == run.Board
	if f.Run == 0 && isSuperseded(tx, run) {
		return nil
	}
	for _, result := range tracer.Results(run) {
		rows = append(rows, tracer.Stale(result)...)
	}
	return slices.DeleteFunc(rows, func(row bb.Stale) bool {
		changed, _ := tx.Entry(row.Passage)
		return !onBoard && changed.Board != f.Board
	})
}

// isSuperseded reports whether nobody needs a run's result any more: a rerun has replaced
// it, or its first entry was retracted or has started a run of its own in a new version.
func isSuperseded(tx *store.Tx, run bb.Run) bool {
	first, _ := tx.Entry(run.ID)
	next, isRun := tx.Run(first.ReplacedBy)
	return run.ReplacedBy != 0 || first.Retracted || isRun && !slices.Contains(next.Replaces, run.ID)
}
