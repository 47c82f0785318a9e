package server

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) openAsk(tx *store.Tx, task bb.TaskID, token uint64) (bb.Ask, error) {
	if err := r.viewer(tx).checkTask(task); err != nil {
		return bb.Ask{}, err
	}
	return schedule.Step{Tx: tx, Now: r.now()}.OpenAsk(task, token)
}

func (r request) askStatus(in wire.Pair[bb.TaskID, uint64]) (protocol.AskStatus, error) {
	return read(r, func(tx *store.Tx) (protocol.AskStatus, error) {
		_, err := r.openAsk(tx, in.For, in.With)
		if errors.Is(err, bb.ErrConflict) {
			return protocol.AskStatus{Outcome: err.Error()}, nil
		}
		return protocol.AskStatus{Open: err == nil}, err
	})
}

// askInputs gives whoever may answer for a person's role what a lease would give its worker.
func (r request) askInputs(in wire.Pair[bb.TaskID, listRequest]) (wire.Page[bb.Entry], error) {
	return read(r, func(tx *store.Tx) (wire.Page[bb.Entry], error) {
		ask, err := r.openAsk(tx, in.For, 0)
		if err != nil {
			return wire.Page[bb.Entry]{}, err
		}
		inputs, after := inputsOf(tx, ask), bb.EntryID(in.With.With)
		last := slices.IndexFunc(inputs, func(e bb.Entry) bool { return e.ID == after })
		if after != 0 && last < 0 {
			return wire.Page[bb.Entry]{}, bb.ErrConflict.With("%s is not among the inputs of task %s now; list them from the start", after, ask.ID)
		}
		p, err := page(tx, in.With, slices.Values(inputs[last+1:]), func(e bb.Entry) row {
			return row{id: uint64(e.ID), board: e.Board, run: e.Run, bytes: tx.EntryBytes(e.ID)}
		})
		for i, e := range p.Items {
			if t, _ := tx.Task(e.Task); e.System && t.State == bb.TaskFailed && !r.caller.seesAll() { // It may have a provider's address and words.
				p.Items[i].Text = fmt.Sprintf("task %s (%s, on %s) failed, and its reason is not open to you", t.ID, t.Role, t.Entry)
			}
		}
		return p, err
	})
}

// isPersonsRole reports whether a person works the ask's role. Its task waits, or has escalated at its deadline.
func isPersonsRole(ask bb.Ask) bool { return ask.Writes != "" }

// inputsOf returns what a model would be given in the place of a person's role. Other asks have none.
func inputsOf(tx *store.Tx, ask bb.Ask) []bb.Entry {
	if !isPersonsRole(ask) {
		return nil
	}
	task, _ := tx.Task(ask.ID)
	t := contextOf(tx, task)
	inputs, _ := t.lineage(tx)
	isOwnNotice := func(e bb.Entry) bool {
		return task.State == bb.TaskEscalated && e.Task == task.ID && e.System && !slices.Contains(e.Tags, protocol.TagGap)
	}
	return append(inputs, slices.DeleteFunc(t.gathered(tx), isOwnNotice)...)
}

// An ask shows this many of the later messages, and this much of each.
const (
	laterMessages = 20
	laterBytes    = 2000
)

// addLater adds to an ask what the customer has said since its run began: the first entries of the
// later runs of its scope. Runs with no scope are one conversation only if they take turns.
func addLater(tx *store.Tx, v *viewer, ask *bb.Ask) {
	own, _ := tx.Run(ask.Run)
	if own.Scope == "" && !own.Serial {
		return
	}
	for run := range tx.RunsBefore(own.Board, own.Scope, math.MaxUint64) {
		if run.ID <= own.Place() {
			break
		}
		first, _ := tx.Entry(run.ID)
		if run.RerunOf != 0 || first.Retracted || !v.sees(first) || strings.HasPrefix(first.Author, bb.TimerPrefix) {
			continue
		}
		if ask.MoreLater = len(ask.Later) == laterMessages; ask.MoreLater {
			break
		}
		text := clip(first.Content(), laterBytes)
		ask.Later = append(ask.Later, bb.Entry{
			ID: first.ID, Board: first.Board, Scope: first.Scope, Run: first.Run, Kind: first.Kind, Author: first.Author, Time: first.Time, Seq: first.Seq, Text: text,
		})
	}
	slices.Reverse(ask.Later)
}

// clip cuts a text that is over limit bytes, between characters, and marks the cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + " […]"
}
