package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// Both notes of a call have its idempotency key as their first tag. A result may
// have these too.
const (
	tagFailed  = "failed"
	tagUnknown = "unknown"
	tagClipped = "clipped"
)

const (
	maxTitleBytes = 120
	// maxResultBytes leaves room in an entry for its tags, its reader and a word on the cut.
	maxResultBytes = bb.MaxEntryBytes - 1024
)

// signature is the same for two calls if they mean the same.
func (f function) signature(arguments tools.Arguments) string {
	source := team.BoardTool
	if f.tool != nil {
		source = f.tool.Name
	}
	return fmt.Sprintf("%s %q %s", source, f.own, arguments.Canonical())
}

// idempotencyKey names one run of a function: the same on every attempt at a task,
// and different for any other. A repeatable call made anew is the next run.
func (j *job) idempotencyKey(signature string, run int) string {
	// Task ids start again in every board file, so the time tells those apart.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s", j.lease.Task.ID, j.lease.Entry.Time.UnixNano(), run, signature))
	return hex.EncodeToString(sum[:16])
}

// A journal holds the latest note of each of a task's calls, by key: its result,
// or else the note that it was about to run.
type journal map[string]bb.Entry

func journalOf(notes []bb.Entry) journal {
	calls := journal{}
	for _, e := range notes {
		if (e.Kind == bb.KindToolCall || e.Kind == bb.KindToolResult) && len(e.Tags) > 0 && e.ID > calls[e.Tags[0]].ID {
			calls[e.Tags[0]] = e
		}
	}
	return calls
}

// unknown reports whether a call's latest note leaves its outcome open.
func unknown(note bb.Entry) bool {
	return note.Kind == bb.KindToolCall || slices.Contains(note.Tags, tagUnknown)
}

// result returns the result of a call, and runs it only if the journal allows:
// when it is new, or when its outcome is unknown and it is safe to repeat.
func (c *toolLoop) result(ctx context.Context, f function, arguments tools.Arguments, key, callID string) (bb.Entry, error) {
	title := strings.Map(printable, view.Clip(f.Name+" "+string(arguments.JSON()), maxTitleBytes))
	note := func(ctx context.Context, e bb.Entry) (bb.Entry, error) {
		e.Title, e.Tags, e.VisibleTo = title, append([]string{key}, e.Tags...), []string{c.role.Name}
		e, err := c.writeNote(ctx, e)
		if err != nil {
			return e, fmt.Errorf("journal the call of %s: %w", f.Name, err)
		}
		c.journal[key] = e
		return e, nil
	}
	switch last, called := c.journal[key]; {
	case !called, unknown(last) && f.tool.Repeatable:
	case last.Kind == bb.KindToolResult:
		return last, nil
	default:
		return note(ctx, c.outcome(f, "", errAbandoned))
	}

	if err := c.ready(ctx, f); err != nil {
		return bb.Entry{}, err
	}
	if refusal, err := c.refusal(f, arguments, key); err != nil || refusal.ID != 0 {
		return refusal, err
	}
	if _, err := note(ctx, bb.Entry{Kind: bb.KindToolCall, Text: f.Name, Data: arguments.JSON()}); err != nil {
		return bb.Entry{}, err
	}
	ended := observeTool(ctx, f.Name, callID)
	output, err := c.runTool(ctx, f, arguments, key)
	if ended(err); err != nil && ctx.Err() != nil {
		return bb.Entry{}, context.Cause(ctx) // the journal has the call and no result, so the next attempt knows
	}
	ctx, cancel := timing.Outlive(ctx, protocol.ShutdownGrace)
	defer cancel()
	return note(ctx, c.outcome(f, output, err))
}

var errAbandoned = errors.New("the agent that ran it stopped before it answered")

// outcome is the note of how a call ended.
func (c *toolLoop) outcome(f function, output string, err error) bb.Entry {
	e := bb.Entry{Kind: bb.KindToolResult, Text: cmp.Or(strings.TrimSpace(output), view.Prompt("tool-silent", nil))}
	switch {
	case errors.Is(err, errAbandoned), errors.Is(err, tools.ErrUnknownOutcome):
		c.log.Warn("a tool's outcome is unknown", zap.String("tool", f.Name), zap.Error(err))
		e.Text, e.Tags = view.Prompt("tool-unknown", map[string]any{"Cause": err, "Repeatable": f.tool.Repeatable}), []string{tagUnknown}
	case err != nil:
		c.log.Info("a tool failed", zap.String("tool", f.Name), zap.String("reason", view.Clip(err.Error(), gate.MaxProblemBytes)))
		e.Text, e.Tags = view.Prompt("tool-failed", err), []string{tagFailed}
	}
	if e.Text = strings.ToValidUTF8(e.Text, "\uFFFD"); len(e.Text) > maxResultBytes {
		e.Text = view.Clip(e.Text, maxResultBytes) + "\n" + view.Prompt("tool-clipped", len(e.Text))
		e.Tags = append(e.Tags, tagClipped)
	}
	return e
}

// earlierCalls returns the calls of earlier attempts that this one has not made,
// newest first. A model that is shown them need not guess their exact arguments.
func (c *toolLoop) earlierCalls() []bb.Entry {
	var notes []bb.Entry
	for key, e := range c.journal {
		if c.made[key] {
			continue
		}
		if e.Kind == bb.KindToolCall {
			e.Text, e.Data = view.Prompt("tool-abandoned", nil), nil
		}
		notes = append(notes, e)
	}
	slices.SortFunc(notes, func(a, b bb.Entry) int { return cmp.Compare(b.ID, a.ID) })
	return notes
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
