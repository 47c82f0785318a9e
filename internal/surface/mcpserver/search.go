package mcpserver

import (
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const nothingFound = "Nothing on the board matches."

type queryArgs struct {
	Query string   `json:"query" jsonschema:"what to look for"`
	Kinds []string `json:"kinds,omitempty" jsonschema:"only these kinds of entry"`
	Board string   `json:"board,omitempty" jsonschema:"leave out for the shared board"`
}

func (c *call) query(in queryArgs) (bb.Query, error) {
	if strings.TrimSpace(in.Query) == "" {
		return bb.Query{}, bb.ErrInvalid.With("the query is empty; read lists entries without one")
	}
	return bb.Query{Board: c.boardOr(in.Board), Text: in.Query, Kinds: in.Kinds}, nil
}

type searchArgs struct {
	queryArgs
	Skip count `json:"skip,omitempty" jsonschema:"hits to pass over, as the last reply gave it"`
}

func (c *call) search(in searchArgs) (string, error) {
	q, err := c.query(in.queryArgs)
	if err != nil {
		return "", err
	}
	q.Limit = int(in.Skip) + c.budget // no row is as short as one token
	var rank count
	text, err := c.page(rowsOf(c.board.Hits(c.ctx, q), func(hit bb.Hit) (row, bool) {
		if rank++; rank <= in.Skip {
			return row{}, false
		}
		return row{excerpt(hit), fmt.Sprint("skip ", rank)}, true
	}), nothingFound)
	if c.unwritten(in.Board, err) {
		return nothingFound, nil
	}
	return text, err
}

func (c *call) view(in queryArgs) (string, error) {
	q, err := c.query(in)
	if err != nil {
		return "", err
	}
	m, err := view.Retrieve(c.ctx, c.board.Client, protocol.Query{Board: q.Board, Text: q.Text, Kinds: q.Kinds}, view.SelectOptions{Budget: c.budget})
	switch {
	case err != nil && !c.unwritten(in.Board, err):
		return "", err
	case len(m.Pinned)+len(m.Hits) == 0:
		return nothingFound, nil
	}
	return sources(m.Pinned, m.Hits, c.room(""))
}
