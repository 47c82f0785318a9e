package agent

import (
	"context"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// markUnknownActions marks the actions of earlier runs that the team no longer has under that
// name. Any action of this task may be one of them under a new name.
func (j *job) markUnknownActions(functions []function) {
	p := j.lease.Precedent
	if p == nil {
		return
	}
	for i, action := range p.Acted {
		isOffered := slices.ContainsFunc(functions, func(f function) bool { return f.Name == action.Tool })
		by := j.agent.team.Roles[action.Role]
		p.Acted[i].Unknown = by == nil || len(by.Tools) == 0 || by == j.role && !isOffered
	}
}

// citedIn tells what a call cites, if that may be compared with a call of an earlier run.
func (j *job) citedIn(ctx context.Context, arguments tools.Arguments) string {
	if j.lease.Precedent == nil {
		return ""
	}
	return protocol.CitedIn(arguments.JSON(), func(id bb.EntryID) bb.Entry {
		e, _ := j.client.Entry(ctx, id) // after an error the calls differ, and a person is asked
		return e
	})
}

// savedResult returns the note of an action that an earlier run took in this task's place.
func (j *job) savedResult(ctx context.Context, id bb.EntryID) (bb.Entry, error) {
	saved, err := j.client.Entry(ctx, id)
	if err != nil {
		err = tools.UnknownOutcome(fmt.Errorf("an earlier run made this call, and its result cannot be read: %w", err))
		return resultNote("", err), err
	}
	tags := slices.DeleteFunc(saved.Tags[1:], func(tag string) bool { return tag == protocol.TagReused })
	return bb.Entry{Kind: bb.KindToolResult, Text: saved.Text, Data: saved.Data, Tags: append(tags, protocol.TagReused)}, nil
}
