package roles

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// runCommand works the task with the role's program.
func (j *job) runCommand(ctx context.Context) (bb.Outcome, error) {
	r, v, err := j.viewForProgram(ctx)
	if err != nil {
		return bb.Outcome{}, err
	}
	input, err := plainjson.Marshal(struct {
		Task   string     `json:"task"`
		Entry  bb.Entry   `json:"entry"`
		Inputs []bb.Entry `json:"inputs"`
		View   string     `json:"view"`
	}{j.role.task, j.lease.Entry, append([]bb.Entry{}, r.Inputs...), v.User})
	if err != nil {
		return bb.Outcome{}, err
	}
	program := tools.Program{Argv: j.role.command, Dir: j.agent.team.dir, Pass: j.role.env, Set: j.variables(), Timeout: j.role.timeout}
	output, err := program.Run(ctx, append(input, '\n'))
	if err != nil {
		return bb.Outcome{}, err
	}

	given := citable(r.shown(v))
	for _, e := range append(r.Inputs, j.lease.Entry) {
		given = append(append(given, e.ID), e.Cites...)
	}
	outcome, err := parseLines(output)
	if err == nil {
		err = j.role.writes.validate(outcome.Entries, given)
	}
	if err != nil {
		return bb.Outcome{}, fmt.Errorf("the output of %s is not valid: %w", j.role.command[0], err)
	}
	return outcome, nil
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
func parseLines(output []byte) (bb.Outcome, error) {
	var outcome bb.Outcome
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
