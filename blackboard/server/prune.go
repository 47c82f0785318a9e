package server

import (
	"context"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A pruning outlasts any one request, so its client asks until it is done.
type pruning struct {
	id     string
	stop   context.CancelFunc
	done   chan struct{}
	pruned bb.Pruned
	err    error
}

// prunings let one run at a time.
type prunings struct {
	mu   sync.Mutex
	last *pruning
}

// prune answers nil while the work goes on.
func (r request) prune(in wire.Pair[string, bb.Pruning]) (*bb.Pruned, error) {
	p, err := r.beginPrune(in.For, in.With)
	if err != nil {
		return nil, err
	}
	select {
	case <-p.done:
		return &p.pruned, p.err
	case <-time.After(time.Second):
		return nil, nil
	}
}

func (r request) beginPrune(id string, o bb.Pruning) (*pruning, error) {
	r.prunings.mu.Lock()
	defer r.prunings.mu.Unlock()
	if last := r.prunings.last; last != nil {
		if last.id == id {
			return last, nil
		}
		select {
		case <-last.done:
		default:
			return nil, bb.ErrBusy.With("another prune is under way; try again when it is done")
		}
	}
	if o.OlderThan <= 0 {
		return nil, bb.ErrInvalid.With("a prune needs an age above zero, such as 30d")
	}
	if _, err := reading(findBoard)(r, o.Board); o.Board != "" && err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &pruning{id: id, stop: stop, done: make(chan struct{})}
	r.prunings.last = p
	go func() {
		defer close(p.done)
		p.pruned, p.err = r.store.Prune(ctx, o, r.now())
	}()
	return p, nil
}

// close must come after the last request.
func (p *prunings) close() {
	if p.last != nil {
		p.last.stop()
		<-p.last.done
	}
}
