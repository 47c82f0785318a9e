package server

import (
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func (r request) entry(id bb.EntryID) (bb.Entry, error) {
	if r.caller != nil {
		return read(r, func(tx *store.Tx) (bb.Entry, error) { return r.viewer(tx).entry(id) })
	}
	return getRecord(r, "entry", id, (*store.Tx).Entry)
}

func (r request) run(id bb.EntryID) (bb.Run, error) {
	return getRecord(r, "run", id, func(tx *store.Tx, id bb.EntryID) (bb.Run, bool) {
		run, found := tx.Run(id)
		return r.withReason(tx, run), found && r.viewer(tx).seesRun(run)
	})
}

// withReason sets a run's reason to what the caller may read. A running run's reason and LacksAgent
// are computed here and never stored, since they change as agents and providers come and go.
func (r request) withReason(tx *store.Tx, run bb.Run) bb.Run {
	run, unserved := r.explain(tx, run)
	run.LacksAgent = unserved && run.Leased == 0
	return run
}

// explain sets a run's reason. It reports whether the run, or one that it waits behind, has a task ready and no agent for it.
func (r request) explain(tx *store.Tx, run bb.Run) (_ bb.Run, unserved bool) {
	run.Reason = r.viewer(tx).reason(run)
	if run.Behind, run.Reason = (schedule.Step{Tx: tx}).InTheWay(run); run.State != bb.RunRunning {
		return run, false
	}
	if ahead, found := tx.Run(run.Behind); found {
		if ahead, unserved = r.explain(tx, ahead); ahead.Reason != "" {
			run.Reason += " (" + ahead.Reason + ")"
		}
		return run, unserved
	}
	if run.Delayed > 0 {
		run.Reason = "waiting for a model's provider"
		tasks := tx.Tasks(run.ID, 0) // or a thousand waiting chats would each read all the leases
		if run.Tasks > pageItems {
			tasks = slices.Values(leasedTasks(tx))
		}
		for t := range tasks {
			if t.Run == run.ID && t.Delay != "" && r.caller.seesAll() { // it has the provider's address
				run.Reason = t.Delay
				break
			}
		}
	} else if roles := r.rolesWithoutAgent(tx, run); len(roles) > 0 {
		run.Reason, unserved = "no agent holds role "+strings.Join(roles, " or "), true
	}
	return run, unserved
}

func (r request) task(id bb.TaskID) (bb.Task, error) {
	return getRecord(r, "task", id, func(tx *store.Tx, id bb.TaskID) (bb.Task, bool) {
		task, found := tx.Task(id)
		v := r.viewer(tx)
		return v.task(task), found && v.checkRun(task.Run) == nil
	})
}

func (r request) receipt(id bb.CallID) (bb.Receipt, error) {
	var open bool
	receipt, err := getRecord(r, "call", id, func(tx *store.Tx, id bb.CallID) (bb.Receipt, bool) {
		receipt, found := tx.Receipt(id)
		v := r.viewer(tx)
		open = v.seesReceipts(receipt.Run)
		return receipt, found && v.checkRun(receipt.Run) == nil
	})
	if err == nil && !open {
		return bb.Receipt{}, r.caller.refuse("the run of %s reads other boards, and token %s reaches only board %s", id, r.caller.Name, r.caller.Board)
	}
	return receipt, err
}

func getRecord[ID ~uint64, T any](r request, noun string, id ID, get func(*store.Tx, ID) (T, bool)) (T, error) {
	return read(r, func(tx *store.Tx) (T, error) {
		record, found := get(tx, id)
		if found {
			return record, nil
		}
		if r.caller == nil && tx.Issued(noun, uint64(id)) {
			return record, bb.ErrNotFound.With("%s %v has been pruned or erased", noun, id)
		}
		return record, bb.ErrNotFound.With("there is no %s %v", noun, id)
	})
}

func findBoard(tx *store.Tx, name string) (bb.Board, error) {
	board, found := tx.Board(name)
	if !found {
		return board, bb.ErrNotFound.With("there is no board %.80q; list them with: coordinator boards", name)
	}
	return board, nil
}

func (r request) rules(digest string) (bb.Rules, error) {
	return read(r, func(tx *store.Tx) (bb.Rules, error) {
		rules := tx.Rules(digest)
		if rules.Team == "" || !r.viewer(tx).knows(func(_, known string) bool { return known == digest }) {
			return bb.Rules{}, bb.ErrNotFound.With("there are no rules with the digest %.80q", digest)
		}
		return rules, nil
	})
}

// boards gives a caller that is bound to a scope no counts, which are those of all scopes.
func (r request) boards(none) ([]bb.Board, error) {
	return read(r, func(tx *store.Tx) (boards []bb.Board, _ error) {
		for b := range tx.Boards() {
			if !r.caller.everyScope() {
				b.Entries, b.Runs, b.Updated = 0, 0, time.Time{}
			}
			if r.caller.onBoard(b.Name) {
				boards = append(boards, b)
			}
		}
		return boards, nil
	})
}

func (r request) queues(none) ([]protocol.Queue, error) {
	if r.caller.bounded() {
		return nil, r.caller.refuse("queues count the tasks of every board and scope, and token %s does not reach them all", r.caller.Name)
	}
	return read(r, func(tx *store.Tx) ([]protocol.Queue, error) { return tx.Queues(), nil })
}

func (r request) sources(id bb.EntryID) ([]bb.Source, error) {
	citing, err := r.entry(id)
	if err != nil {
		return nil, err
	}
	return read(r, func(tx *store.Tx) ([]bb.Source, error) {
		v, sources := r.viewer(tx), []bb.Source{}
		for _, cited := range citing.Cites {
			seen := map[bb.EntryID]bool{}
			for queue := []bb.EntryID{cited}; len(queue) > 0; queue = queue[1:] {
				if seen[queue[0]] {
					continue
				}
				seen[queue[0]] = true
				if e, found := tx.Entry(queue[0]); len(e.Cites) > 0 && e.Source == "" {
					queue = append(queue, e.Cites...)
				} else if found && v.sees(e) {
					sources = append(sources, bb.Source{
						Cited: cited, ID: e.ID, Board: e.Board, Kind: e.Kind, Source: e.Source, Part: e.Part, Line: e.Line, EndLine: e.EndLine,
						Unit: e.Unit, Title: e.Title, Text: fmt.Sprintf("%.100s", e.Content()),
					})
				}
			}
		}
		return sources, nil
	})
}
