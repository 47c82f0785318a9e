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
		rows := r.viewer(tx).stale(provenance.NewTracer(tx).Stale(output))
		return rows[:min(len(rows), maxStaleSources)], nil
	})
}

// stale leaves out the text and place of each changed entry that the caller does not see. Only an admin sees one that has ended.
func (v *viewer) stale(rows []bb.Stale) []bb.Stale {
	if v == nil {
		return rows
	}
	rows = slices.Clone(rows)
	for i, row := range rows {
		if changed, _ := v.tx.Entry(row.Passage); !v.seesAll() || !v.sees(changed) {
			rows[i] = bb.Stale{Run: row.Run, Board: row.Board, Team: row.Team, Result: row.Result, Passage: row.Passage, Kind: row.Kind, State: row.State}
		}
	}
	return rows
}

// A stalePage is part of the list of stale results, and where the next starts.
type stalePage = wire.Pair[wire.Page[bb.Stale], wire.RowCursor]

func (r request) stale(in wire.Pair[bb.Filter, wire.RowCursor]) (stalePage, error) {
	return read(r, func(tx *store.Tx) (stalePage, error) { return listStale(tx, r.viewer(tx), in.For, in.With) })
}

func listStale(tx *store.Tx, v *viewer, f bb.Filter, at wire.RowCursor) (answer stalePage, _ error) {
	if err := v.narrow(new(f)); err != nil {
		return answer, err
	}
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
	tracer, traced, bytes, listed := provenance.NewTracer(tx), 0, 0, at.Skip
	for run := range runs {
		if page.More = traced == pageRuns; page.More {
			break
		}
		rows := staleRows(tx, v, tracer, run, f)
		for _, row := range rows[min(at.Skip, len(rows)):] {
			// Each page traces the run again, so a page of a run with many rows has as many as all before it.
			if page.More = (len(page.Items) >= pageItems || bytes >= pageBytes) && len(page.Items) >= listed; page.More {
				return wire.With(page, at), nil
			}
			page.Items, bytes, at.Skip = append(page.Items, row), bytes+len(row.Old)+len(row.New), at.Skip+1
		}
		traced, at = traced+1, wire.RowCursor{After: uint64(run.ID)}
	}
	return wire.With(page, at), nil
}

// staleRows returns the rows of one run that the filter asks for.
func staleRows(tx *store.Tx, v *viewer, tracer *provenance.Tracer, run bb.Run, f bb.Filter) (rows []bb.Stale) {
	elsewhere := func(row bb.Stale) bool {
		changed, _ := tx.Entry(row.Passage)
		return f.Board != "" && f.Board != run.Board && f.Board != changed.Board
	}
	if !v.seesRun(run) || f.Run == 0 && isSuperseded(tx, run) {
		return nil
	}
	for _, result := range tracer.Results(run) {
		if v.sees(result) {
			rows = append(rows, v.stale(slices.DeleteFunc(slices.Clone(tracer.Stale(result)), elsewhere))...)
		}
	}
	return rows
}

// isSuperseded reports whether nobody needs a run's result any more: a rerun has replaced
// it, or its first entry was retracted or has started a run of its own in a new version.
func isSuperseded(tx *store.Tx, run bb.Run) bool {
	first, _ := tx.Entry(run.ID)
	next, isRun := tx.Run(first.ReplacedBy)
	return run.ReplacedBy != 0 || first.Retracted || isRun && !slices.Contains(next.Replaces, run.ID)
}
