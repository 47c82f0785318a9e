// Package protocol has the requests that only Chilpan's own agents make. They may
// change from one release to the next, which those of [bb.Client] may not.
package protocol

import (
	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Client is a board's client with those requests added.
type Client struct{ *bb.Client }

// Of returns a client that shares board's connection.
func Of(board *bb.Client) Client { return Client{board} }

func (c Client) link() *wire.Link { return (*wire.Link)(c.Client) }
