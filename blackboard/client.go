package blackboard

import (
	"cmp"
	"context"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// DefaultDir is where a coordinator keeps its file and leaves its address.
const DefaultDir = ".chilpan"

// Options say where a client finds its coordinator.
type Options struct {
	// Dir is the folder of a coordinator on this machine. Default: DefaultDir.
	Dir string
	// Server is a NATS URL, or several with commas. If set, Dir is not used.
	Server string
	// Space picks one of the coordinators on Server. Default: main.
	Space string

	// Credentials are for Server. A coordinator in Dir leaves its own with its address.
	Credentials Credentials

	// Elect, if set, is called before each look in Dir. It may start a
	// coordinator there. Its error ends the request.
	Elect func() error

	// Patience is how long a request waits for a coordinator to appear before it
	// fails with ErrUnavailable. Default: 30 seconds.
	Patience time.Duration
}

// Credentials name the files that a connection to NATS needs. A token or password
// goes in the URL instead.
type Credentials struct {
	User string // a NATS credentials file
	CA   string // the authorities to trust, as PEM, in place of the system's
	Cert string // a certificate to present, as PEM
	Key  string // its private key
}

// A Client talks to a coordinator over NATS. It is safe for concurrent use.
//
// It finds its coordinator again after a restart and resends what was not
// answered. Each write carries a request id, so it lands once.
type Client wire.Link

func (c *Client) link() *wire.Link { return (*wire.Link)(c) }

// NewClient returns a client that connects on first use.
func NewClient(o Options) (*Client, error) {
	if err := CheckName("space", cmp.Or(o.Space, wire.DefaultSpace)); err != nil {
		return nil, err
	}
	files, err := wire.Credentials(o.Credentials).Resolve()
	if err != nil {
		return nil, ErrInvalid.With("%v", err)
	}
	o.Credentials = Credentials(files)
	link := wire.NewLink(o.locate, cmp.Or(o.Patience, 30*time.Second))
	link.ReportAs(wire.Errors{
		Refused:  func(code, message string) error { return &Error{code, message} },
		NoAnswer: ErrUnavailable.Code, TooLarge: ErrInvalid.Code,
	})
	return (*Client)(link), nil
}

// Close drops the connection. Requests in flight fail.
func (c *Client) Close() { c.link().Close() }

func (o Options) locate() (wire.Address, error) {
	if o.Server != "" {
		return wire.Address{URL: o.Server, Space: cmp.Or(o.Space, wire.DefaultSpace), Credentials: wire.Credentials(o.Credentials)}, nil
	}
	if o.Elect != nil {
		if err := o.Elect(); err != nil {
			return wire.Address{}, err
		}
	}
	dir := cmp.Or(o.Dir, DefaultDir)
	address, err := wire.ReadAddress(dir)
	if err == nil && o.Space != "" && o.Space != address.Space {
		err = ErrInvalid.With("%s holds space %s, not %s; each space needs a folder of its own", dir, address.Space, o.Space)
	}
	return address, err
}

func ask[T any](ctx context.Context, c *Client, op wire.Op, request any) (T, error) {
	return wire.Ask[T](ctx, c.link(), op, request)
}
