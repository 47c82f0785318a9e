package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	// minBudget is room for a reply's own words and a piece of one entry.
	minBudget = 300
	// noteTokens are kept free for the line that says what was cut.
	noteTokens = 70
	cutMark    = " […]"
)

var counter, _ = llm.NewCounter("o200k_base") // the name is valid

// askedBudget is zero if the call gives none.
func askedBudget(request *mcp.CallToolRequest) float64 {
	var asked struct{ Budget float64 }
	if request.Params != nil {
		_ = json.Unmarshal(request.Params.Arguments, &asked) // the schema refuses what is no number
	}
	return asked.Budget
}

func (s *Server) budgetOf(request *mcp.CallToolRequest) int {
	most := float64(s.options.Budget)
	return int(min(max(cmp.Or(askedBudget(request), most), minBudget), most))
}

// bound holds every reply to its budget. Tools fit their own, and say how to get
// the rest. Errors do not: they repeat what was sent, and the SDK makes some.
func (s *Server) bound(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		asked, isCall := request.(*mcp.CallToolRequest)
		if !isCall {
			return result, err
		}
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
			return nil, &jsonrpc.Error{Code: refusal.Code, Message: brief(refusal.Message, s.budgetOf(asked))}
		}
		if reply, ok := result.(*mcp.CallToolResult); ok && reply != nil {
			for _, content := range reply.Content {
				if text, ok := content.(*mcp.TextContent); ok && reply.IsError {
					text.Text = brief(text.Text, s.budgetOf(asked))
				} else if ok {
					text.Text = clip(text.Text, s.budgetOf(asked))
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

// brief makes text that others wrote safe within a line, in at most limit tokens.
func brief(text string, limit int) string {
	return clip(strings.Join(strings.Fields(contextview.Defuse(text)), " "), limit)
}

// countAs counts a text as it will be shown.
type countAs func(string) string

func (show countAs) Count(text string) int { return counter.Count(show(text)) }

// room is what is left of the budget after a reply's start, and before its note.
func (c *call) room(start string) int { return c.budget - counter.Count(start) - noteTokens }
