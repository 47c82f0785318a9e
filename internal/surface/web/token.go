package web

import (
	"context"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func (r *request) tokens() (any, error) { return singlePage(r.board.Tokens(r.ctx)) }

// createToken takes no Idempotency-Key: the secret is not kept, so it could not be given again.
func (r *request) createToken() (any, error) {
	var in struct {
		Name, Board, Scope string
		Can                []bb.Right
		Expires            time.Time
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	t, secret, err := r.board.CreateToken(r.ctx, bb.Token{Name: in.Name, Can: in.Can, Board: in.Board, Scope: in.Scope, Expires: in.Expires})
	return struct {
		bb.Token
		Secret string `json:"token"`
	}{t, secret}, err
}

// revokeToken outlasts its own token, which may be the one that it revokes.
func (r *request) revokeToken() (any, error) {
	return r.board.RevokeToken(context.WithoutCancel(r.ctx), r.http.PathValue("name"))
}
