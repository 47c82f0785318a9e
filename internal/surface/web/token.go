package web

import (
	"cmp"
	"context"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func (r *request) tokens() (any, error) { return singlePage(r.board.Tokens(r.ctx)) }

// createToken takes no Idempotency-Key: the secret is not kept, so it could not be given again.
func (r *request) createToken() (any, error) {
	var in struct {
		Name         string
		Board, Scope *string
		Can          []bb.Right
		Expires      time.Time
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	if in.Board != nil && *in.Board == "" || in.Scope != nil && *in.Scope == "" { // as from a variable that was not set
		return nil, bb.ErrInvalid.With("the token's board or scope is empty; to reach all, leave it out")
	}
	none := new(string)
	t, secret, err := r.board.CreateToken(r.ctx, bb.Token{Name: in.Name, Can: in.Can, Board: *cmp.Or(in.Board, none), Scope: *cmp.Or(in.Scope, none), Expires: in.Expires})
	return struct {
		bb.Token
		Secret string `json:"token"`
	}{t, secret}, err
}

// revokeToken outlasts its own token, which may be the one that it revokes.
func (r *request) revokeToken() (any, error) {
	return r.board.RevokeToken(context.WithoutCancel(r.ctx), r.http.PathValue("name"))
}
