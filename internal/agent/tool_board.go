package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/transcript"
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

var readSchema = json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},"from":{"type":"integer","minimum":0}},"required":["id"]}`)

func boardFunctions() []function {
	return []function{
		{own: boardSearch, Tool: llm.Tool{
			Description: view.Prompt("tool-board-search", nil),
			Schema:      json.RawMessage(`{"type":"object","properties":{"query":{"type":"string","minLength":1}},"required":["query"]}`),
		}},
		{own: boardRead, Tool: llm.Tool{Description: view.Prompt("tool-board-read", nil), Schema: readSchema}},
	}
}

// resultReader is board_read for a role without the board tool.
func resultReader() function {
	return function{own: boardRead, onDemand: true, Tool: llm.Tool{Description: view.Prompt("tool-result-read", nil), Schema: readSchema}}
}

// callBoard answers a call of the board tool, whose arguments have been validated.
func (c *toolLoop) callBoard(ctx context.Context, f function, arguments tools.Arguments) (found []transcript.Excerpt, err error) {
	var asked struct {
		Query, ID string
		From      float64
	}
	_ = json.Unmarshal(arguments.JSON(), &asked) // a number out of range reads as the start
	if f.own == boardRead {
		e, err := c.fetch(ctx, f, asked.ID)
		if errors.Is(err, bb.ErrNotFound) {
			return nil, nil
		}
		text := e.Content()
		from := int(min(asked.From, float64(len(text))))
		for from < len(text) && !utf8.RuneStart(text[from]) {
			from--
		}
		return []transcript.Excerpt{{Entry: e, From: from, Score: 1, Why: boardRead}}, err
	}
	if c.role.NoSearch {
		return nil, nil
	}
	r, err := c.search(ctx, protocol.Query{Text: asked.Query, Kinds: c.role.Sees, Limit: maxBoardHits, NoHistory: true, NoGathered: true})
	for _, hit := range r.Hits {
		found = append(found, transcript.Excerpt{Entry: hit.Entry, Score: hit.Score, Why: boardSearch})
	}
	return found, err
}

// fetch returns an entry that the task's view could hold, or one of its own notes.
func (c *toolLoop) fetch(ctx context.Context, f function, name string) (bb.Entry, error) {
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
	if err == nil && !own && (f.onDemand || !searched) {
		return bb.Entry{}, bb.ErrNotFound
	}
	return e, err
}
