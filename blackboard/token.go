package blackboard

import "time"

// A Right is one thing that a token may do.
type Right string

// The rights of a token.
const (
	RightRead  Right = "read"
	RightPost  Right = "post"
	RightReply Right = "reply"
	RightWork  Right = "work"
	RightAdmin Right = "admin"
)

// A Token lets its bearer use the HTTP API within limits.
type Token struct {
	Name    string    `json:"name"`
	Can     []Right   `json:"can"`
	Board   string    `json:"board,omitempty"` // if set, the only board that it reaches
	Scope   string    `json:"scope,omitempty"` // if set, the only scope
	Expires time.Time `json:"expires,omitzero"`
}
