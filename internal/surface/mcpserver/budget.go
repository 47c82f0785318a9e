package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	// minBudget fits a reply's fixed text and part of one entry.
	minBudget = 300
	// noteTokens are kept free for the line that says what was cut.
	noteTokens = 70
	cutMark    = " […]"
)

var counter, _ = llm.NewCounter("o200k_base") // the name is valid

// requestedBudget is zero if the call gives none.
func requestedBudget(request *mcp.CallToolRequest) float64 {
	var asked struct{ Budget float64 }
	if request.Params != nil {
		_ = json.Unmarshal(request.Params.Arguments, &asked) // the schema rejects a non-number
	}
	return asked.Budget
}

func (s *Server) budgetOf(request *mcp.CallToolRequest) int {
	most := float64(s.options.Budget)
	return int(min(max(cmp.Or(requestedBudget(request), most), minBudget), most))
}

// enforceBudget cuts every reply to its budget. It matters mostly for errors, which may
// quote the input or come from the SDK. Tools fit their own replies, and say how to get the rest.
func (s *Server) enforceBudget(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		toolCall, isCall := request.(*mcp.CallToolRequest)
		if !isCall {
			return result, err
		}
		if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); ok {
			return nil, &jsonrpc.Error{Code: rpcErr.Code, Message: clipLine(rpcErr.Message, s.budgetOf(toolCall))}
		}
		if reply, ok := result.(*mcp.CallToolResult); ok && reply != nil {
			for _, content := range reply.Content {
				if text, ok := content.(*mcp.TextContent); ok && reply.IsError {
					text.Text = clipLine(text.Text, s.budgetOf(toolCall))
				} else if ok {
					text.Text = clip(text.Text, s.budgetOf(toolCall))
				}
			}
		}
		return result, err
	}
}

// clip returns text, or its start and a mark, in at most limit tokens.
func clip(text string, limit int) string {
	if _, rest := contextview.Cut(text, limit, counter); rest == "" {
		return text
	}
	start, _ := contextview.Cut(text, limit, countAs(func(start string) string { return start + cutMark }))
	return start + cutMark
}

// clipLine puts untrusted text safely on one line of at most limit tokens.
func clipLine(text string, limit int) string {
	return clip(strings.Join(strings.Fields(contextview.Defuse(text)), " "), limit)
}

// countAs counts the tokens of a text after formatting it with the function.
type countAs func(string) string

func (show countAs) Count(text string) int { return counter.Count(show(text)) }

// tokensLeft returns the budget that remains after start and the closing note.
func (c *call) tokensLeft(start string) int { return c.budget - counter.Count(start) - noteTokens }

// A row is one item of a list.
type row struct {
	text string
	next string // the argument that continues the list after this row
}

// page lists records in order until the budget is spent, and then says how to get the
// rest. format returns the zero row to skip a record. An empty list reads as none.
func page[T any](c *call, records iter.Seq2[T, error], none string, format func(T) row) (string, error) {
	var text strings.Builder
	left, next := c.tokensLeft(""), ""
	for record, err := range records {
		if err != nil {
			return "", err
		}
		r := format(record)
		if left -= counter.Count(r.text); left < 0 {
			return text.String() + "There are more: call again with " + next + ". " + cutNote(text.String()), nil
		}
		text.WriteString(r.text)
		next = cmp.Or(r.next, next)
	}
	return cmp.Or(text.String()+cutNote(text.String()), none), nil
}

func cutNote(text string) string {
	if !strings.Contains(text, cutMark) {
		return ""
	}
	return "[…] marks a cut; call read with an id for all of an entry."
}

const (
	excerptTokens = 120
	maxNamedIDs   = 8 // ids in a note
)

// packSources formats the entries that fit in room tokens, as a role would see them,
// and lists the ids of the rest.
func packSources(required []bb.Entry, hits []bb.Hit, room int) (string, error) {
	text, rest, err := view.PackOrCut(required, hits, room)
	if len(rest) == 0 {
		return text, err
	}
	named := strings.ReplaceAll(strings.Trim(fmt.Sprint(rest[:min(len(rest), maxNamedIDs)]), "[]"), " ", ", ")
	if len(rest) > maxNamedIDs {
		named += fmt.Sprintf(", and %d more, which search or read can list", len(rest)-maxNamedIDs)
	}
	return fmt.Sprintf("%sCut or left out for room: %s. Call read with an id for all of an entry.", text, named), err
}

// excerpt formats the start of an entry as a source. If the entry's labels alone
// are too long, it drops them.
func excerpt(hit bb.Hit) string {
	o := view.SelectOptions{Budget: excerptTokens}
	shown, _ := view.Pack(nil, []bb.Hit{hit}, o) // only pinned entries can overflow
	if shown.Text == "" {
		hit.Entry = bb.Entry{ID: hit.ID, Kind: bb.KindPassage, Text: hit.Text, Data: hit.Data}
		shown, _ = view.Pack(nil, []bb.Hit{hit}, o)
	}
	return shown.Text
}
