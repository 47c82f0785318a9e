package server

import (
	"maps"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// claims keep two agents from paying for the same episode or vectors. They are
// not stored: the rules refuse a second episode anyway.
type claims struct {
	mu      sync.Mutex
	holders map[string]protocol.Fence
}

func (r request) claim(in wire.Pair[protocol.Fence, string]) (none, error) {
	fence, name := in.For, in.With
	r.claims.mu.Lock()
	defer r.claims.mu.Unlock()
	return read(r, func(tx *store.Tx) (none, error) {
		step := schedule.Step{Tx: tx}
		maps.DeleteFunc(r.claims.holders, func(_ string, holder protocol.Fence) bool {
			_, lost := step.Held(holder)
			return lost != nil || holder == fence
		})
		if _, err := step.Held(fence); err != nil || name == "" {
			return none{}, err
		}
		if holder, taken := r.claims.holders[name]; taken {
			return none{}, bb.ErrBusy.With("task %s is doing that", holder.Task)
		}
		if r.claims.holders == nil {
			r.claims.holders = map[string]protocol.Fence{}
		}
		r.claims.holders[name] = fence
		return none{}, nil
	})
}
