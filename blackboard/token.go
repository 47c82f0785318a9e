package blackboard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Right is one thing that a token may do.
type Right string

// The rights of a token.
const (
	RightRead  Right = "read"  // current entries that are open to every role, and runs, tasks and events
	RightPost  Right = "post"  // chat, and post entries, which may wake an attached team
	RightReply Right = "reply" // read and answer the inbox, and correct outputs
	RightWork  Right = "work"  // lease tasks, see what they may, and finish them
	RightAdmin Right = "admin" // all of those, and everything else
)

var rights = []Right{RightRead, RightPost, RightReply, RightWork, RightAdmin}

// A Token lets its bearer use the HTTP API within limits.
type Token struct {
	Name    string    `json:"name"`
	Can     []Right   `json:"can"`
	Board   string    `json:"board,omitempty"` // if set, the only board that it reaches
	Scope   string    `json:"scope,omitempty"` // if set, the only scope
	Expires time.Time `json:"expires,omitzero"`

	// The coordinator sets these.
	Created time.Time `json:"created,omitzero"`
	Creator string    `json:"creator,omitempty"` // the token that made it, unless that was the folder's own
}

// May reports whether the token has one of the rights. An admin has them all.
func (t Token) May(oneOf ...Right) bool {
	return slices.ContainsFunc(oneOf, func(r Right) bool { return slices.Contains(t.Can, r) || slices.Contains(t.Can, RightAdmin) })
}

// Validate reports the first field that a coordinator would refuse, short of Expires.
func (t Token) Validate() error {
	const known = "read, post, reply, work and admin"
	if len(t.Can) == 0 {
		return ErrInvalid.With("a token needs at least one of the rights %s", known)
	}
	for _, right := range t.Can {
		if !slices.Contains(rights, right) {
			return ErrInvalid.With("%.40q is not a right; they are %s", right, known)
		}
	}
	return cmp.Or(CheckName("token name", t.Name), CheckName("board", cmp.Or(t.Board, "any")), Entry{Kind: KindGoal, Scope: t.Scope}.Validate())
}

// CreateToken makes a token and returns it with its secret, which its bearer presents. The secret
// is made here and only its hash is sent, so it cannot be had again. A name in use is an [ErrConflict].
func (c *Client) CreateToken(ctx context.Context, t Token) (created Token, secret string, err error) {
	if err := t.Validate(); err != nil {
		return Token{}, "", err
	}
	secret = wire.NewSecret()
	if created, err = ask[Token](ctx, c, wire.CreateToken, wire.With(wire.HashSecret(secret), t)); err != nil {
		return Token{}, "", err
	}
	return created, secret, nil
}

// Tokens lists the tokens by name, the expired ones too.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return ask[[]Token](ctx, c, wire.Tokens, nil)
}

// RevokeToken removes a token, and returns what it was. Its open requests end, on every HTTP server.
func (c *Client) RevokeToken(ctx context.Context, name string) (Token, error) {
	return ask[Token](ctx, c, wire.RevokeToken, name)
}
