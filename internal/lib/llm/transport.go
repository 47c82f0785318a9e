package llm

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/sashabaranov/go-openai"
)

const (
	// maxReplyBytes is many times the longest reply that a model can write.
	maxReplyBytes = 16 << 20
	// oversizedKept is how much of a body over the cap is kept for the receipt.
	oversizedKept = 64 << 10
)

// perform calls request, which makes one HTTP request through x, and returns an
// error unless the server reported success in time. The body is always redacted,
// so no distinctive secret reaches what is decoded from it.
//
// request's own error counts only if nothing was sent. After that, x knows more.
func (c *Client) perform(ctx context.Context, x *exchange, request func(context.Context, *openai.Client) error) (response, error) {
	call, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var connected atomic.Bool
	call = httptrace.WithClientTrace(call, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	call, x.cancel = context.WithCancelCause(call)
	defer x.close()

	api := c.api
	api.HTTPClient, x.client = x, c
	err := request(call, openai.NewClientWithConfig(api))
	switch {
	case !x.sent:
		err = c.fail(Fatal, 0, "cannot send this request to %s; choose another model.name%s", c.config.Model, c.quote(err.Error()))
	case x.err == nil, x.complete:
		err = c.classify(x.response)
	case ctx.Err() != nil:
		err = ctx.Err()
	case !connected.Load():
		err = c.fail(Unreachable, 0, "cannot reach %s: %s; start the server or correct model.base_url", c.endpoint(), connectFailure(x.err))
	default:
		err = c.interrupted(x, context.Cause(call))
	}

	res := x.response
	res.body = c.redactor.reply(res.body)
	if errors.Is(x.err, errOversized) {
		res.body = bytes.Clone(res.body[:min(len(res.body), oversizedKept)])
	}
	return res, err
}

// interrupted explains a reply that did not arrive whole. deadline is the one
// that passed, if any did.
func (c *Client) interrupted(x *exchange, deadline error) error {
	switch {
	case x.status >= http.StatusMultipleChoices: // A failure's status stands.
		return c.classify(x.response)
	case errors.Is(deadline, errStalled):
		return c.fail(TimedOut, x.status, "%s stopped in mid-reply for %s, half of model.timeout; try again or raise it", c.endpoint(), c.maxPause())
	case deadline != nil:
		return c.fail(TimedOut, x.status, "no whole reply from %s within model.timeout (%s); try again or raise it", c.endpoint(), c.config.Timeout)
	case errors.Is(x.err, errOversized):
		return c.fail(Transient, x.status, "the reply from %s is over %d MiB; check the server", c.endpoint(), x.limit>>20)
	}
	return c.fail(Transient, x.status, "the connection to %s broke; try again%s", c.endpoint(), c.quote(rootCause(x.err).Error()))
}

func connectFailure(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no connection within model.timeout"
	}
	return rootCause(err).Error()
}

// rootCause drops the layers of a network error, which repeat the whole URL.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
