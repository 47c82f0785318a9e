package server

import (
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) timers(f bb.TimerFilter) (wire.Page[bb.ArmedTimer], error) {
	return read(r, func(tx *store.Tx) (p wire.Page[bb.ArmedTimer], _ error) {
		if err := r.caller.confine(&f.Board, &f.Scope); err != nil {
			return p, err
		}
		if _, err := findBoard(tx, f.Board); f.Board != "" && err != nil {
			return p, err
		}
		if f.After != "" && strings.Count(f.After, "/") < 2 {
			return p, bb.ErrInvalid.With("%.80q is not the id of a timer, which has the form BOARD/SCOPE/NAME", f.After)
		}
		limit := pageItems
		if f.Limit > 0 {
			limit = min(limit, f.Limit)
		}
		for t := range tx.ArmedTimers(f) {
			if p.More = len(p.Items) == limit; p.More {
				break
			}
			p.Items = append(p.Items, t)
		}
		return p, nil
	})
}
