// Package protocol has the requests that only Chilpan's own agents and surfaces make:
// leasing a task, reading its material, and recording its calls. They may change from
// one release to the next, which those of [bb.Client] may not.
package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Client is a board's client with those requests added.
type Client struct{ *bb.Client }

// Of returns a client that shares board's connection.
func Of(board *bb.Client) Client { return Client{board} }

func (c Client) link() *wire.Link { return (*wire.Link)(c.Client) }

// do sends a request that has no result.
func (c Client) do(ctx context.Context, op wire.Op, request any) error {
	_, err := wire.Ask[any](ctx, c.link(), op, request)
	return err
}

// DefaultAuthor signs a goal or a reply that names no author, and a post from the command line or HTTP.
const DefaultAuthor = "user"

// A Caller is someone who may see only part of the board: an assistant over MCP, or the bearer of a created token.
type Caller struct {
	Token     string `json:"token,omitempty"`      // the hash of its token, unless that is the folder's own
	TokenOnly bool   `json:"token_only,omitempty"` // it is no assistant, so nothing but its token limits it

	Scope  string  `json:"scope,omitempty"`  // it writes and leases here, and sees no other scope
	Leases []Fence `json:"leases,omitempty"` // it also sees what these tasks may, while they are leased
}

// As returns a context whose requests the coordinator limits to what the caller may see and do.
func As(ctx context.Context, caller Caller) context.Context { return wire.WithCaller(ctx, caller) }
