package roles

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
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

// A ToolFunc is a tool with "engine: external". The model is shown its result, or
// its error. The context ends at the tool's timeout.
type ToolFunc func(context.Context, ToolCall) (string, error)

// A ToolCall is one use of a [ToolFunc].
type ToolCall struct {
	Arguments json.RawMessage // they satisfy the tool's input schema
	Scope     string          // of the task; the tool must keep to it
	Key       string          // the same on every attempt at this call, for idempotency
}

// runFunc works the task with the role's function. The coordinator holds what it
// returns to the role's contract, as it does for any external worker.
func (j *job) runFunc(ctx context.Context) (bb.Outcome, error) {
	entries, err := survive(j.log, func() ([]bb.Entry, error) { return j.agent.funcs[j.role.name](ctx, j.newWork()) })
	if reason, escalates := errors.AsType[Cannot](err); escalates {
		return bb.Outcome{Cannot: cmp.Or(string(reason), "no reason was given")}, nil
	}
	var outcome bb.Outcome
	for _, e := range entries {
		outcome.Entries = append(outcome.Entries, bb.Write{Entry: e})
	}
	return outcome, err
}

// survive makes a panic in a user's function an error, so that it costs one task
// and not all that the agent holds.
func survive[T any](log *zap.Logger, call func() (T, error)) (result T, err error) {
	defer func() {
		if p := recover(); p != nil {
			log.Error("a function panicked", zap.Any("panic", p), zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return call()
}
