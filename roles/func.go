package roles

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Func works one task of a role with "engine: external". Its entries land
// beneath the one that woke the role, and need only Text or Data. An error or a
// panic fails the attempt, and [Cannot] escalates.
//
// A task may be run twice, though its result lands once. The context ends when
// the lease is lost or the agent stops.
type Func func(context.Context, *Work) ([]bb.Entry, error)

// Cannot is the error with which a [Func] escalates. It is the reason, for a person.
type Cannot string

func (c Cannot) Error() string { return string(c) }

// Work is the task that a [Func] is given. The board is read only for what the function asks for.
type Work struct {
	Task  string   // the role's task in the team file
	Entry bb.Entry // the one that woke the role

	work agent.Work
}

// Inputs returns, whole, the run's first entry, the nearest ancestor of each kind,
// and what a gather collected.
func (w *Work) Inputs(ctx context.Context) ([]bb.Entry, error) { return w.work.Inputs(ctx) }

// View returns the playbooks, pinned entries, history and best hits that fit the
// role's budget, written as sources. The entry and the inputs are not in it.
func (w *Work) View(ctx context.Context) (string, error) { return w.work.View(ctx) }

// A ToolFunc is a tool with "engine: external". The model is shown its result, or
// its error. The context ends at the tool's timeout.
type ToolFunc func(context.Context, ToolCall) (string, error)

// A ToolCall is one use of a [ToolFunc].
type ToolCall struct {
	Arguments json.RawMessage // they satisfy the tool's input schema
	Scope     string          // of the task; the tool must keep to it
	Key       string          // the same on every attempt at this call, for idempotency
}

func (f Func) adapt() agent.Func {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, w agent.Work) (outcome protocol.Outcome, _ error) {
		entries, err := f(ctx, &Work{w.Task, w.Entry, w})
		if reason, escalates := errors.AsType[Cannot](err); escalates {
			return protocol.Outcome{Cannot: cmp.Or(string(reason), "no reason was given")}, nil
		}
		for _, e := range entries {
			outcome.Entries = append(outcome.Entries, bb.Write{Entry: e})
		}
		return outcome, err
	}
}

func (f ToolFunc) adapt() agent.ToolFunc {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, arguments json.RawMessage, scope, key string) (string, error) {
		return f(ctx, ToolCall{arguments, scope, key})
	}
}

func adapt[From, To any](funcs map[string]From, one func(From) To) map[string]To {
	adapted := map[string]To{}
	for name, f := range funcs {
		adapted[name] = one(f)
	}
	return adapted
}
