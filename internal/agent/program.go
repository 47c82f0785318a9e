package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// runCommand works the task with the role's program.
func (j *job) runCommand(ctx context.Context) (protocol.Outcome, error) {
	return j.workProgram(ctx, func(in view.Input, _ []bb.Entry) ([]byte, error) {
		input, err := plainjson.Marshal(in)
		if err != nil {
			return nil, err
		}
		program := tools.Program{Argv: j.role.Command, Dir: j.agent.team.Dir, InheritEnv: j.role.Env, Env: j.variables(), Timeout: j.role.Timeout}
		return program.Run(ctx, append(input, '\n'))
	})
}

// workProgram gives a program its input, and reads the entries that it prints.
func (j *job) workProgram(ctx context.Context, run func(in view.Input, shown []bb.Entry) ([]byte, error)) (none protocol.Outcome, _ error) {
	r, err := j.read(ctx)
	if err != nil {
		return none, err
	}
	in, shown, err := j.programInput(r)
	if err != nil {
		return none, err
	}
	printed, err := run(in, shown)
	if err != nil {
		return none, err
	}
	outcome, err := parseLines(printed)
	if j.role.Engine == team.EngineExternal { // whose entries the coordinator checks
		return outcome, err
	}
	citable := view.Citable(shown)
	for _, input := range append(in.Inputs, in.Entry) {
		if !slices.Contains(input.Tags, protocol.TagSibling) {
			citable = append(append(citable, input.ID), input.Cites...)
		}
	}
	if err == nil {
		err = output.Validate(j.role.Writes, outcome.Entries, citable)
	}
	if err == nil {
		if err = j.checkEvidence(r, outcome.Entries); err != nil && j.lacksEvidence(r, citable) {
			return protocol.Outcome{Cannot: noEvidence(j.role.Name)}, nil
		}
	}
	if err != nil {
		return none, fmt.Errorf("the output of %s is not valid: %w", j.role.Command[0], err)
	}
	return outcome, nil
}

// programInput is what a role that no model works is given. Another attempt would meet its error again.
func (j *job) programInput(r *view.Candidates) (view.Input, []bb.Entry, error) {
	in, shown, err := r.ForProgram(j.lease, j.role.Contract(), j.role.Model.Tokenizer)
	if err != nil {
		err = gate.Final{Err: err}
	}
	return in, shown, err
}

// variables tell a program where on the board it works.
func (j *job) variables() []string {
	t := j.lease.Task
	return []string{
		"CHILPAN_TASK=" + t.ID.String(), "CHILPAN_RUN=" + t.Run.String(),
		"CHILPAN_BOARD=" + t.Board, "CHILPAN_SCOPE=" + j.lease.Entry.Scope,
	}
}

// parseLines reads the entry objects that a program printed.
func parseLines(output []byte) (protocol.Outcome, error) {
	var outcome protocol.Outcome
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.DisallowUnknownFields()
	for len(bytes.TrimSpace(output[decoder.InputOffset():])) > 0 {
		var line struct {
			bb.Write
			Cannot string `json:"cannot"`
		}
		start := decoder.InputOffset()
		if err := decoder.Decode(&line); err != nil {
			text, _, _ := bytes.Cut(bytes.TrimSpace(output[start:]), []byte("\n"))
			return outcome, fmt.Errorf(`%.60q is no entry object such as {"text": "..."}: %w`, text, err)
		}
		if line.Cannot != "" {
			outcome.Cannot = line.Cannot
		} else {
			outcome.Entries = append(outcome.Entries, line.Write)
		}
	}
	if outcome.Cannot != "" && len(outcome.Entries) > 0 {
		return outcome, errors.New(`it has both entries and "cannot"`)
	}
	return outcome, nil
}

// A Func works one task of an external role. Package roles documents it, and the types below, for users.
type Func func(context.Context, Work) (protocol.Outcome, error)

// A ToolFunc is an external tool.
type ToolFunc func(ctx context.Context, arguments json.RawMessage, scope, key string) (string, error)

// Work is the task that a [Func] is given. Its functions are safe for concurrent use.
type Work struct {
	Task   string
	Entry  bb.Entry
	Inputs func(context.Context) ([]bb.Entry, error)
	View   func(context.Context) (string, error)
}

// runFunc works the task with the role's function. The coordinator checks what it
// returns against the role's contract, as it does for any external worker.
func (j *job) runFunc(ctx context.Context) (protocol.Outcome, error) {
	work := Work{Task: j.role.Task, Entry: j.lease.Entry}
	work.Inputs = func(ctx context.Context) ([]bb.Entry, error) {
		r, err := j.readFor(ctx, view.QueryFor(j.role.Contract()).WithoutSearch())
		if err != nil {
			return nil, err
		}
		return r.Given(), nil
	}
	work.View = func(ctx context.Context) (string, error) {
		q := view.QueryFor(j.role.Contract())
		q.NoGathered = true
		r, err := j.readFor(ctx, q)
		if err != nil {
			return "", err
		}
		in, _, err := j.programInput(r)
		return in.View, err
	}
	return catchPanic(j.log, func() (protocol.Outcome, error) { return j.agent.funcs[j.role.Name](ctx, work) })
}

var errPanic = errors.New("panic")

// catchPanic makes a panic in a user's function an error, so that it costs one task
// and not all that the agent is working.
func catchPanic[T any](log *zap.Logger, call func() (T, error)) (result T, err error) {
	defer func() {
		if p := recover(); p != nil {
			log.Error("a function panicked", zap.Any("panic", p), zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("%w: %v", errPanic, p)
		}
	}()
	return call()
}
