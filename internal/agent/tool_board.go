package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// The two functions of the built-in tool. They change nothing and return entries
// that are on the board already, so they are not journalled.
const (
	boardSearch = "board_search"
	boardRead   = "board_read"
)

const maxBoardHits = 5

func boardFunctions() []function {
	return []function{
		{own: boardSearch, Tool: llm.Tool{
			Description: view.Prompt("tool-board-search", nil),
			Schema:      json.RawMessage(`{"type":"object","properties":{"query":{"type":"string","minLength":1}},"required":["query"]}`),
		}},
		{own: boardRead, Tool: llm.Tool{
			Description: view.Prompt("tool-board-read", nil),
			Schema:      json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},"from":{"type":"integer","minimum":0}},"required":["id"]}`),
		}},
	}
}

// callBoard answers a call of the board tool, whose arguments have been validated.
func (c *toolLoop) callBoard(ctx context.Context, f function, arguments tools.Arguments) (found []excerpt, err error) {
	var asked struct {
		Query, ID string
		From      float64
	}
	_ = json.Unmarshal(arguments.JSON(), &asked) // a number out of range reads as the start
	if f.own == boardRead {
		e, err := c.fetch(ctx, asked.ID)
		if errors.Is(err, bb.ErrNotFound) {
			return nil, nil
		}
		text := e.Content()
		from := int(min(asked.From, float64(len(text))))
		for from < len(text) && !utf8.RuneStart(text[from]) {
			from--
		}
		return []excerpt{c.excerpt(e, from, boardRead)}, err
	}
	if c.role.NoSearch {
		return nil, nil
	}
	r, err := c.search(ctx, protocol.Query{Text: asked.Query, Kinds: c.role.Sees, Limit: maxBoardHits, NoHistory: true})
	for _, hit := range r.Hits {
		x := c.excerpt(hit.Entry, 0, boardSearch)
		x.score = hit.Score
		found = append(found, x)
	}
	return found, err
}

// fetch returns an entry that the task's view could hold, or one of its own notes.
func (c *toolLoop) fetch(ctx context.Context, name string) (bb.Entry, error) {
	var id bb.EntryID
	if id.UnmarshalText([]byte(strings.Trim(name, "[] "))) != nil {
		return bb.Entry{}, bb.ErrNotFound
	}
	if e, atHand := c.candidates.Entries[id.String()]; atHand {
		return e, nil
	}
	e, err := c.board.Fetch(ctx, c.lease.Fence, id)
	own := e.System && e.Task == c.lease.Task.ID
	searched := slices.Contains(c.role.Sees, e.Kind) || c.role.Sees == nil && !c.role.NoSearch && !e.System
	if err == nil && !own && !searched {
		return bb.Entry{}, bb.ErrNotFound
	}
	return e, err
}
