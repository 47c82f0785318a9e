package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

const defaultKind = "note"

// An output is the fields of an entry that an assistant can give.
type output struct {
	Text       string          `json:"text,omitempty"`
	Data       json.RawMessage `json:"data,omitempty" jsonschema:"fields to go with the text"`
	Key        string          `json:"key,omitempty" jsonschema:"a short name; writing it again replaces the entry"`
	Cites      []bb.EntryID    `json:"cites,omitempty" jsonschema:"ids of the entries that it rests on"`
	Confidence *float64        `json:"confidence,omitempty" jsonschema:"from 0 to 1"`
}

func (o output) write() bb.Write {
	return bb.Write{Entry: bb.Entry{Text: o.Text, Data: o.Data, Key: o.Key, Cites: o.Cites, Confidence: o.Confidence}}
}

type postArgs struct {
	output
	Kind      string   `json:"kind,omitempty" jsonschema:"one word, such as fact or decision; default note"`
	Title     string   `json:"title,omitempty"`
	Source    string   `json:"source,omitempty" jsonschema:"the file or page that it is about"`
	Tags      []string `json:"tags,omitempty"`
	IfVersion *count   `json:"if_version,omitempty" jsonschema:"write only if the key is at this version; 0 means only if it is new"`
	Board     string   `json:"board,omitempty" jsonschema:"leave out for the shared board"`
}

func (c *call) post(in postArgs) (string, error) {
	w := in.write()
	w.Board, w.Author, w.Kind = c.boardOr(in.Board), c.author(), cmp.Or(in.Kind, defaultKind)
	w.Title, w.Source, w.Tags, w.IfVersion = in.Title, in.Source, in.Tags, (*int)(in.IfVersion)
	e, err := c.board.Post(c.ctx, w)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("Posted %s to board %s", e.ID, e.Board)
	if e.Key != "" {
		text += fmt.Sprintf(", as version %d of its key", e.Version)
	}
	if e.Run == e.ID {
		text += ". It started a run, which follow can wait for"
	}
	return text + ".", nil
}

type readArgs struct {
	ID     bb.EntryID `json:"id,omitempty" jsonschema:"an entry's id, such as e17"`
	Key    string     `json:"key,omitempty" jsonschema:"or its key"`
	From   count      `json:"from,omitempty" jsonschema:"where to go on in a long entry, as the last reply gave it"`
	Kinds  []string   `json:"kinds,omitempty" jsonschema:"list only these kinds"`
	Run    bb.EntryID `json:"run,omitempty" jsonschema:"list only this run's entries"`
	Before bb.EntryID `json:"before,omitempty" jsonschema:"list only entries older than this id"`
	Board  string     `json:"board,omitempty" jsonschema:"leave out for the shared board"`
}

func (c *call) read(in readArgs) (string, error) {
	var (
		e   bb.Entry
		err error
	)
	switch {
	case in.ID != 0:
		e, err = c.board.Entry(c.ctx, in.ID)
	case in.Key != "":
		if e, err = c.entryByKey(in.Board, in.Key); err == nil && e.ID == 0 {
			err = bb.ErrNotFound.With("no entry on board %s has the key %q", c.boardOr(in.Board), in.Key)
		}
	default:
		return c.listEntries(in)
	}
	if err != nil {
		return "", err
	}
	return c.appendEntry("", e, int(in.From)), nil
}

// entryByKey looks for a key in the server's scope, and then among unscoped entries.
// It returns the zero Entry if there is none.
func (c *call) entryByKey(board, key string) (bb.Entry, error) {
	var unscoped bb.Entry
	for e, err := range c.board.Entries(c.ctx, bb.Filter{Board: c.boardOr(board), Key: key}) {
		switch {
		case c.defaultBoardMissing(board, err):
		case err != nil, e.Scope == c.options.Scope:
			return e, err
		case e.Scope == "":
			unscoped = e
		}
	}
	return unscoped, nil
}

func (c *call) listEntries(in readArgs) (string, error) {
	const none = "There are no such entries."
	f := bb.Filter{Board: in.Board, Run: in.Run, Kinds: in.Kinds, Newest: true, After: uint64(in.Before)}
	if in.Run == 0 {
		f.Board = c.boardOr(in.Board)
	}
	text, err := page(c, c.board.Entries(c.ctx, f), none, func(e bb.Entry) row {
		if e.System && len(in.Kinds) == 0 {
			return row{}
		}
		return row{excerpt(bb.Hit{Entry: e, Score: 1}), "before " + e.ID.String()}
	})
	if in.Run == 0 && c.defaultBoardMissing(in.Board, err) {
		return none, nil
	}
	return text, err
}

// appendEntry adds an entry's metadata to a reply, and as much of its content as fits,
// starting at byte from.
func (c *call) appendEntry(start string, e bb.Entry, from int) string {
	content := e.Content()
	from = min(from, len(content))
	for from < len(content) && !utf8.RuneStart(content[from]) {
		from--
	}
	start += fmt.Sprintf("ENTRY: [%s] %s\n", e.ID, clipLine(entryMetadata(e), c.tokensLeft(start)/2))
	if e.ReplacedBy != 0 {
		return start + fmt.Sprintf("Its text is no longer shown. For the next version, call read with id %s.", e.ReplacedBy)
	}
	piece, rest := contextview.Cut(content[from:], c.tokensLeft(start), countAs(quoted))
	if rest == "" {
		return start + quoted(piece)
	}
	next := from + len(piece)
	return fmt.Sprintf("%s%s\nCut at byte %d of %d. For the rest, call read with id %s and from %[3]d.", start, quoted(piece), next, len(content), e.ID)
}

// entryMetadata formats all of an entry but its content. State and version come
// first, since a writer needs them and the end may be cut.
func entryMetadata(e bb.Entry) string {
	state := "current"
	if e.ReplacedBy != 0 {
		state = "replaced by " + e.ReplacedBy.String()
	}
	if e.Key != "" {
		state = fmt.Sprintf("%s, version %d", state, e.Version)
	}
	e.ID, e.Text, e.Data, e.Seq, e.Version, e.ReplacedBy = 0, "", nil, 0, 0, 0
	rest, _ := plainjson.Marshal(struct { // cannot fail: it was decoded from JSON
		bb.Entry
		Text string `json:"text,omitempty"`
	}{Entry: e})
	return state + " " + string(rest)
}

// quoted is [contextview.Quote] for a block, which keeps its indentation.
func quoted(text string) string {
	return "> " + strings.ReplaceAll(contextview.Defuse(text), "\n", "\n> ")
}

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
	q.Limit = int(in.Skip) + c.budget // enough, since every row takes more than one token
	var rank count
	text, err := page(c, c.board.Hits(c.ctx, q), nothingFound, func(hit bb.Hit) row {
		if rank++; rank <= in.Skip {
			return row{}
		}
		return row{excerpt(hit), fmt.Sprint("skip ", rank)}
	})
	if c.defaultBoardMissing(in.Board, err) {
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
	case err != nil && !c.defaultBoardMissing(in.Board, err):
		return "", err
	case len(m.Pinned)+len(m.Hits) == 0:
		return nothingFound, nil
	}
	return packSources(m.Pinned, m.Hits, c.tokensLeft(""))
}

type sqlArgs struct {
	SQL   string     `json:"sql,omitempty"`
	Run   bb.EntryID `json:"run,omitempty" jsonschema:"only this run's entries"`
	Board string     `json:"board,omitempty" jsonschema:"leave out for the shared board"`
}

// sql replies with as many whole rows as fit the budget, and says how many there are.
func (c *call) sql(in sqlArgs) (string, error) {
	q := bb.SQL{Board: in.Board, Run: in.Run, Text: in.SQL}
	if in.Run == 0 {
		q.Board = c.boardOr(in.Board)
	}
	t, err := c.board.Query(c.ctx, q)
	if in.Run == 0 && c.defaultBoardMissing(in.Board, err) {
		return "The board has no entries yet, and so no tables.", nil
	} else if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Rows: %d. The first line names the columns.\n", len(t.Rows))
	for _, note := range t.Notes {
		text.WriteString("Note: " + clipLine(note, noteTokens) + "\n")
	}
	left := c.tokensLeft(text.String())
	for i, line := range protocol.Lines(t) {
		line = quoted(line) + "\n"
		if left -= counter.Count(line); left < 0 {
			fmt.Fprintf(&text, "Only the first %d of %d rows fit. Select less, or go on with LIMIT and OFFSET.", max(i-1, 0), len(t.Rows))
			break
		}
		text.WriteString(line)
	}
	return text.String(), nil
}
