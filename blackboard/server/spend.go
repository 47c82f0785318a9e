package server

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// listedScopes is the default of [bb.SpendingFilter.Limit].
const listedScopes = 100

func (r request) spent(f bb.SpendingFilter) ([]bb.Spending, error) {
	switch err := r.caller.confine(&f.Board, &f.Scope); {
	case err != nil:
		return nil, err
	case f.Limit < 0:
		return nil, bb.ErrInvalid.With("the limit is %d, and cannot be negative", f.Limit)
	case f.Scope != "" && f.Board == "":
		return nil, bb.ErrInvalid.With("a scope's spend is counted on each board apart; name the board too")
	}
	return read(r, func(tx *store.Tx) ([]bb.Spending, error) {
		s := schedule.Step{Tx: tx, Now: r.now()}
		if f.Board == "" {
			return boardTotals(s), nil
		}
		board, err := findBoard(tx, f.Board)
		if err != nil {
			return nil, err
		}
		all := s.Spending(board, true, f.Scope)
		scopes := all[1:]
		if !r.caller.everyScope() { // the board's total is not its business
			return scopes, nil
		}
		slices.SortStableFunc(scopes, func(a, b bb.Spending) int { return cmp.Compare(b.Spent.Tokens(), a.Spent.Tokens()) })
		return all[:1+min(len(scopes), cmp.Or(f.Limit, listedScopes))], nil
	})
}

// boardTotals lists the boards that have made a call today, or whose attached team has a daily cap.
func boardTotals(s schedule.Step) []bb.Spending {
	totals := []bb.Spending{}
	for board := range s.Tx.Boards() {
		total, limits := s.Spending(board, false, "")[0], s.Tx.Rules(board.Rules).Limits
		if total.Spent.Calls+total.Reserved.Calls > 0 || cmp.Or(limits.Daily, limits.DailyPerScope) != (bb.Spend{}) {
			totals = append(totals, total)
		}
	}
	return totals
}
