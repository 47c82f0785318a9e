package server

import (
	"math"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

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
