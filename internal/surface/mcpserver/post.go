package mcpserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

const usualKind = "note"

// An output is what an assistant may say of an entry. It cannot pin one, which
// would put it in every view, or make a playbook of it.
type output struct {
	Text       string          `json:"text,omitempty"`
	Data       json.RawMessage `json:"data,omitempty" jsonschema:"fields to go with the text"`
	Key        string          `json:"key,omitempty" jsonschema:"a short name; writing it again replaces the entry"`
	Cites      []bb.EntryID    `json:"cites,omitempty" jsonschema:"ids of the entries that it rests on"`
	Confidence *float64        `json:"confidence,omitempty" jsonschema:"from 0 to 1"`
}

func (c *call) write(o output) (bb.Write, error) {
	e := bb.Entry{Text: o.Text, Data: o.Data, Key: o.Key, Cites: o.Cites, Confidence: o.Confidence}
	if strings.TrimSpace(e.Content()) == "" {
		return bb.Write{}, bb.ErrInvalid.With("an entry needs text or data")
	}
	for _, id := range o.Cites {
		if _, err := c.entry(id); err != nil {
			return bb.Write{}, err
		}
	}
	return bb.Write{Entry: e}, nil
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
	w, err := c.write(in.output)
	if err != nil {
		return "", err
	}
	w.Board, w.Scope, w.Author, w.Kind = c.boardOr(in.Board), c.options.Scope, c.author(), cmp.Or(in.Kind, usualKind)
	w.Title, w.Source, w.Tags, w.IfVersion = in.Title, in.Source, in.Tags, (*int)(in.IfVersion)
	if err := c.mayWrite(w.Entry); err != nil {
		return "", err
	}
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

// mayWrite keeps an assistant from giving roles their rules, and from wiping out
// a policy or somebody's secret with a key that it picked.
func (c *call) mayWrite(e bb.Entry) error {
	if e.Kind == bb.KindPlaybook {
		return bb.ErrInvalid.With("a playbook instructs roles, so a person must post it; use another kind")
	}
	if e.Key == "" {
		return nil
	}
	old, err := c.keyed(e.Board, e.Key)
	switch {
	case errors.Is(err, bb.ErrNotFound): // the write makes the board
		return nil
	case old.Scope == e.Scope && (old.Pinned || old.Kind == bb.KindPlaybook || !old.OpenTo("")):
		return bb.ErrInvalid.With("key %q names an entry that only a person may replace; use another key", e.Key)
	}
	return err
}
