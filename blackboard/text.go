package blackboard

import (
	"encoding/json"
)

// textBacklog is how many pieces wait for a slow listener before the next are lost.
const textBacklog = 1024

// A Text is the next piece of a reply that a model is still writing. It is only a
// hint: it is not validated or stored, and may be lost.
type Text struct {
	Board  string  `json:"board"`
	Run    EntryID `json:"run"`
	Task   TaskID  `json:"task"`
	Call   CallID  `json:"call"`
	Role   string  `json:"role"`
	Offset int     `json:"offset"` // bytes of the reply before this piece, so that a gap shows
	Text   string  `json:"text"`
}

// ListenText delivers the pieces of replies in the filter's board or run until stop
// is called. It hears only while the client is connected, which [Client.Watch] sees to.
func (c *Client) ListenText(f Filter) (pieces <-chan Text, stop func()) {
	heard := make(chan Text, textBacklog)
	return heard, c.link().ListenText(func(body []byte) {
		var t Text
		if json.Unmarshal(body, &t) != nil || f.Board != "" && f.Board != t.Board || f.Run != 0 && f.Run != t.Run {
			return
		}
		select {
		case heard <- t:
		default:
		}
	})
}
