//go:build unix

package e2e

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

var epoch = time.Now()

// clock is monotonic, and shared by all the test's clients.
func clock() time.Duration { return time.Since(epoch) }

// A history holds the operations on some independent objects, as clients saw them.
type history struct {
	mu      sync.Mutex
	objects map[string][]porcupine.Operation
	answers map[answer]int
}

// add records an operation that has just returned. One with an unknown outcome
// stays open for ever: it may take effect at any later time, and to take effect
// after everything else is the same as never.
func (h *history) add(object string, called time.Duration, op any, got answer) {
	returned := clock()
	if got == unknown {
		returned = math.MaxInt64
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.objects == nil {
		h.objects, h.answers = map[string][]porcupine.Operation{}, map[answer]int{}
	}
	h.objects[object] = append(h.objects[object], porcupine.Operation{Input: op, Output: got, Call: int64(called), Return: int64(returned)})
	h.answers[got]++
}

// linearizable requires each object's operations to have an order that step
// allows, from the zero State on.
func linearizable[State comparable, Op any](a *audit, what string, h *history, step func(State, Op, answer) (State, bool)) {
	model := porcupine.Model{
		Init: func() any { return *new(State) },
		Step: func(state, op, got any) (bool, any) {
			next, legal := step(state.(State), op.(Op), got.(answer))
			return legal, next
		},
	}
	for _, got := range []answer{accepted, refused, unknown} {
		a.totals.add("Operations on "+what, string(got), h.answers[got])
	}
	for object, ops := range h.objects {
		if result := porcupine.CheckOperationsTimeout(model, ops, patience); result != porcupine.Ok {
			var lines strings.Builder
			for _, op := range ops {
				fmt.Fprintf(&lines, "\n%v to %v: %+v %s", time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output)
			}
			a.t.Errorf("%s: the history of %s is not linearizable (%s):%s", what, object, result, &lines)
			return
		}
	}
}
