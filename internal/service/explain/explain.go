// Package explain answers the questions of someone whose team went wrong: what
// led to this, why a call did not see that, why a role has not run, and what is
// getting worse. It only reads the board, and its results are ready for JSON.
package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// A Cause explains why something did or did not happen.
type Cause struct {
	Reason  string `json:"reason"`            // a stable code
	Text    string `json:"text"`              // the same for a person
	Setting string `json:"setting,omitempty"` // the team file's key that decides it, if one does
}

func because(reason, format string, args ...any) Cause {
	return Cause{Reason: reason, Text: fmt.Sprintf(format, args...)}
}

// withSetting points the cause at one of a role's keys in the team file.
func (c Cause) withSetting(role, key string) Cause {
	c.Setting = "roles." + role + "." + key
	return c
}

// notVisible explains that e is hidden from a role, with suffix ending the sentence.
func notVisible(e bb.Entry, suffix string) Cause {
	c := because("not_visible", "%s is visible only to %s%s", e.ID, prose.ListFew(e.VisibleTo), suffix)
	if e.Task != 0 {
		return c.withSetting(e.Author, "writes.visible_to")
	}
	return c
}

// runOf returns a run and the rules that it started with.
func runOf(ctx context.Context, board *bb.Client, id bb.EntryID) (bb.Run, bb.Rules, error) {
	run, err := board.Run(ctx, id)
	if err != nil {
		return run, bb.Rules{}, err
	}
	rules, err := board.Rules(ctx, run.Rules)
	return run, rules, err
}

// ancestors returns the entries above e, from the first down to its parent.
func ancestors(ctx context.Context, board *bb.Client, e bb.Entry) (path []bb.Entry, err error) {
	for e.Parent != 0 {
		if e, err = board.Entry(ctx, e.Parent); err != nil {
			return nil, err
		}
		path = append(path, e)
	}
	slices.Reverse(path)
	return path, nil
}

// excerpt is the start of a text, so that a large tree stays small.
func excerpt(text string) string {
	const most = 240
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
