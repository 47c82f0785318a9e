package server

import (
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// cursors hold what a client fetches over many requests, until it stops asking.
type cursors[T any] struct {
	mu     sync.Mutex
	open   map[string]*cursor[T]
	closed bool
}

type cursor[T any] struct {
	value   T
	release func()
	idle    *time.Timer
}

// keep holds value under id. If another has the id, it is released.
func (c *cursors[T]) keep(id string, value T, idleFor time.Duration, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[string]*cursor[T]{}
	}
	c.drop(id)
	c.open[id] = &cursor[T]{value, release, time.AfterFunc(idleFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(id)
	})}
	if c.closed {
		c.drop(id)
	}
}

// find returns what is held for a client, and holds it for that much longer.
func (c *cursors[T]) find(what string, at wire.Cursor, idleFor time.Duration) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.open[at.ID]
	if found == nil {
		return *new(T), bb.ErrUnavailable.With("the %s was cut off, because its coordinator stopped or it paused for over %s; start it again", what, idleFor)
	}
	found.idle.Reset(idleFor)
	return found.value, nil
}

func (c *cursors[T]) drop(id string) {
	if found := c.open[id]; found != nil {
		found.idle.Stop()
		found.release()
		delete(c.open, id)
	}
}

func (c *cursors[T]) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for id := range c.open {
		c.drop(id)
	}
}
