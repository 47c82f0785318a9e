package agent

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

const (
	// tagNotComputed marks an output whose model had the query tool, and gave figures without it.
	tagNotComputed = "not_computed"
	// tagOverGathered marks the result of a query that read what its task gathers, or any table if it gathers nothing.
	tagOverGathered = "over_gathered"

	// maxBytesPerToken is more than any ordinary text has, so inputs of more bytes cannot fit a budget.
	maxBytesPerToken = 12
)

// errUnread rejects an answer about entries that the model has neither seen nor queried.
var errUnread = errors.New("the entries that it is about are not shown, and no query has read them; call the query tool first")

// queryTool is built in. Unlike the board's results, its own are new, so they are journalled and can be cited.
var queryTool = &team.Tool{Name: team.QueryTool, Repeatable: true}

func queryFunction() function {
	return function{tool: queryTool, own: team.QueryTool, Tool: llm.Tool{
		Description: view.Prompt("tool-query", nil),
		Schema:      json.RawMessage(`{"type":"object","properties":{"sql":{"type":"string"}},"required":["sql"]}`),
	}}
}

// runQuery returns a result that names its tables as its source, and cites their rows.
func (j *job) runQuery(ctx context.Context, arguments tools.Arguments) (bb.Entry, error) {
	var asked struct{ SQL string }
	_ = json.Unmarshal(arguments.JSON(), &asked) // they have been validated
	r, err := j.board.QueryAs(ctx, j.lease.Fence, protocol.TaskQuery{SQL: asked.SQL, View: view.QueryFor(j.role.Contract())})
	if r.Problem != "" {
		err = errors.New(r.Problem)
	}
	if err != nil {
		return bb.Entry{}, err
	}
	result := resultNote(view.Prompt("tool-query-result", map[string]any{"Lines": protocol.Lines(r.Table), "Rows": len(r.Rows), "Notes": r.Notes}), nil)
	result.Cites = r.Entries
	if result.Source = view.Clip(protocol.SourceOf(r.From), 500); r.Gathered || len(r.From) > 0 && len(j.gathers()) == 0 {
		result.Tags = append(result.Tags, tagOverGathered)
	}
	return result, nil
}

// A counting is what a tool loop knows of its role's use of the query tool. The job reads the board through it,
// so that what the task gathers is left in the coordinator if it cannot fit the view, and needs no digests.
type counting struct {
	TaskBoard
	gathers  []string // kinds
	maxBytes int      // of gathered entries in one read

	describe bool                 // the tables, at the next read
	tables   []protocol.TableInfo // as that found them
	withheld int                  // gathered entries that the last read left out
	unseen   int                  // those, and the ones that did not fit the view
	computed bool                 // a query has read what the task gathers, or any table if it gathers nothing
	gaveUp   bool                 // the tool is of no use, so the inputs are condensed
}

// startCounting returns nil for a role without the tool.
func (j *job) startCounting(functions []function) *counting {
	if !slices.ContainsFunc(functions, func(f function) bool { return f.tool == queryTool }) {
		return nil
	}
	n := &counting{TaskBoard: j.board, gathers: j.gathers(), maxBytes: j.role.Budget * maxBytesPerToken}
	j.board = n
	return n
}

func (n *counting) Material(ctx context.Context, f protocol.Fence, q protocol.Query) (protocol.Material, error) {
	m, err := n.TableMaterial(ctx, f, protocol.TableQuery{Query: q, MaxGatheredBytes: n.maxBytes, Describe: n.describe})
	if n.withheld = m.Withheld; n.describe && err == nil {
		n.tables, n.describe = m.Tables, false
	}
	return m.Material, err
}

// giveUp has further reads bring all the inputs.
func (n *counting) giveUp() { n.gaveUp, n.unseen, n.maxBytes = true, 0, 0 }

func (c *toolLoop) isGathered(input bb.Entry) bool {
	return protocol.IsGathered(input, c.lease.Entry.ID, c.counting.gathers)
}

// withholdUnlessFit takes the gathered entries out of the candidates, unless the call has room for them and a result.
func (c *toolLoop) withholdUnlessFit(call gate.Call) {
	n, r := c.counting, c.candidates
	call.Transcript, call.Spare = nil, c.role.Budget/8
	_, err := call.Fit()
	n.unseen = n.withheld
	if overflow, ok := errors.AsType[*contextview.Overflow](err); ok && overflow.Part == contextview.Inputs {
		n.unseen += len(r.Inputs)
		r.Inputs = slices.DeleteFunc(r.Inputs, c.isGathered)
		n.unseen -= len(r.Inputs)
		r.Request.Inputs = slices.DeleteFunc(r.Request.Inputs, func(item contextview.Item) bool { return c.isGathered(r.Entries[item.ID]) })
	}
	if n.unseen > 0 {
		r.Notes = append(r.Notes, protocol.NoteWithheld)
	}
}

// tablesPrompt tells the model of its tables, in about a sixth of the budget at most. Those that the task gathers come first.
// It also returns the entries that the listed names came from.
func (c *toolLoop) tablesPrompt() (prompt string, namedBy []bb.EntryID) {
	n := c.counting
	var first, rest []protocol.TableInfo
	for _, t := range n.tables {
		if slices.Contains(n.gathers, strings.Trim(t.Name, `"`)) {
			first = append(first, t)
		} else {
			rest = append(rest, t)
		}
	}
	var lines []string
	bytesLeft := c.role.Budget / 2
	for _, t := range append(first, rest...) {
		line := t.String() + ": " + strings.Join(t.Columns, ", ")
		line = view.Clip(strings.Join(strings.Fields(contextview.Defuse(line)), " "), c.role.Budget/4)
		if bytesLeft -= len(line); bytesLeft < 0 {
			break
		}
		lines, namedBy = append(lines, line), append(namedBy, t.NamedBy...)
	}
	return view.Prompt("tool-query-tables", map[string]any{"Tables": lines, "More": len(n.tables) - len(lines), "Unseen": n.unseen, "Kinds": n.gathers}), namedBy
}

// judgeFigures rejects an answer about entries that were neither seen nor queried, and tags one that was not computed.
func (c *toolLoop) judgeFigures(a *answer) error {
	switch n := c.counting; {
	case n.computed:
	case n.unseen > 0:
		return errUnread
	case n.gaveUp, slices.ContainsFunc(a.Entries, func(e bb.Write) bool { return c.needsQuery(e.Entry, a.shown) }):
		a.tag(tagNotComputed)
	}
	return nil
}

// needsQuery reports whether an output has a figure that only a query could have given.
func (c *toolLoop) needsQuery(output bb.Entry, shown []bb.Entry) bool {
	figures := figuresIn(output)
	switch {
	case len(c.counting.gathers) > 0:
		return len(figures) > 0 && slices.ContainsFunc(c.candidates.Inputs, c.isGathered)
	case len(c.role.Tools) > 1: // another tool may have given it
		return false
	}
	quoted := figuresIn(c.lease.Entry)
	for _, source := range shown {
		if len(output.Cites) == 0 || slices.Contains(output.Cites, source.ID) {
			quoted = append(quoted, figuresIn(source)...)
		}
	}
	return slices.ContainsFunc(figures, func(figure string) bool { return !slices.Contains(quoted, figure) })
}

var figurePattern = regexp.MustCompile(`\p{Nd}+(?:[.,]\p{Nd}+)*`)

// figuresIn returns the numbers in an entry as they are written, less any commas.
func figuresIn(e bb.Entry) []string {
	figures := figurePattern.FindAllString(prose.Citation.ReplaceAllString(e.Content(), ""), -1)
	for i, figure := range figures {
		figures[i] = strings.ReplaceAll(figure, ",", "")
	}
	return figures
}

// needsDigests reports whether the loop ended for want of the query tool: the server refused tools, and
// the role has no others, or the model gave no answer without a query, as on a server that ignores them.
func (c *toolLoop) needsDigests(err error) bool {
	if c.counting == nil || c.counting.computed {
		return false
	}
	if failure, failed := errors.AsType[*llm.Error](err); failed {
		return failure.Class == llm.NoTools && len(c.role.Tools) == 1
	}
	_, rejected := errors.AsType[*gate.Rejection](err)
	return rejected && c.counting.unseen > 0
}

// answerFromDigests asks for the answer as a role without the tool would, with all its inputs.
func (c *toolLoop) answerFromDigests(ctx context.Context, a *answer, why error) (gate.Call, error) {
	c.log.Warn("no query ran, so the model answers without one, from digests if its inputs do not fit", zap.Error(why))
	c.counting.giveUp()
	if len(c.role.Tools) == 1 { // there is nothing in its turns but failures
		c.startTurns()
	}
	call, err := c.prepare(ctx, func(r *view.Candidates) gate.Call {
		c.candidates = r
		return c.answerOnly(a)
	})
	if err != nil {
		return call, err
	}
	return call, c.gate.SendAndRepair(ctx, call)
}
