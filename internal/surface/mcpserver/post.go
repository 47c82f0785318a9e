package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"

	bb "github.com/chilpan/chilpan/blackboard"
)

const usualKind = "note"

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
	w.Board, w.Author, w.Kind = c.boardOr(in.Board), c.author(), cmp.Or(in.Kind, usualKind)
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
