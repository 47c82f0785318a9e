package llm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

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
func (c *Client) perform(ctx context.Context, x *exchange, request func(context.Context) error) (response, error) {
	call, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var connected atomic.Bool
	call = httptrace.WithClientTrace(call, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	call, x.cancel = context.WithCancelCause(call)
	defer x.close()

	x.client = c
	err := request(call)
	switch {
	case !x.sent:
		err = c.fail(Fatal, 0, "cannot send this request to %s; choose another model.name%s", c.config.Model, c.quote(err.Error()))
	case x.err == nil, x.complete:
		err = c.classify(x.response)
	case ctx.Err() != nil:
		err = ctx.Err()
	case !connected.Load():
		err = c.fail(Unreachable, 0, "cannot reach %s: %s; start the server or correct model.base_url", c.Endpoint(), connectFailure(x.err))
	default:
		err = c.interrupted(x, context.Cause(call))
	}

	res := x.response
	res.body, res.connected = c.redactor.reply(res.body), connected.Load()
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
		return c.fail(TimedOut, x.status, "%s stopped in mid-reply for %s, half of model.timeout; try again or raise it", c.Endpoint(), c.maxPause())
	case deadline != nil:
		return c.fail(TimedOut, x.status, "no whole reply from %s within model.timeout (%s); try again or raise it", c.Endpoint(), c.config.Timeout)
	case errors.Is(x.err, errOversized):
		return c.fail(Transient, x.status, "the reply from %s is over %d MiB; check the server", c.Endpoint(), x.limit>>20)
	}
	return c.fail(Transient, x.status, "the connection to %s broke; try again%s", c.Endpoint(), c.quote(rootCause(x.err).Error()))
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

// httpClient is shared, so that roles on one endpoint share connections.
var httpClient = &http.Client{
	Transport: &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		ForceAttemptHTTP2: true,
		IdleConnTimeout:   90 * time.Second,
		// The default of two would reconnect for most of an agent's slots.
		MaxIdleConnsPerHost: 64,
	},
	// Following a redirect would be a second request, with no receipt.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var (
	errOversized = errors.New("the reply is too large")
	errStalled   = errors.New("the stream stalled")
)

type response struct {
	status    int
	header    http.Header
	body      []byte
	connected bool // if not, the request never left
}

// An exchange is the openai.HTTPDoer of one request. It adds what go-openai lacks:
// control of the request body, the raw reply, a cap on its size, a filter for
// stream events, and an idle timer.
type exchange struct {
	// request, unless nil, replaces the body that go-openai encoded.
	request []byte
	// limit caps the reply, in bytes.
	limit int
	// stream passes a successful reply on as it arrives, not once it is whole.
	stream bool

	client *Client
	cancel context.CancelCauseFunc
	idle   *time.Timer
	source io.ReadCloser

	response
	sent bool
	// err is why the reply did not arrive whole.
	err error
	// complete says that the answer is in, so a later read error is ignored.
	complete bool
}

// openAI returns a go-openai client whose request goes through x.
func (x *exchange) openAI() *openai.Client {
	config := x.client.openAI
	config.HTTPClient = x
	return openai.NewClientWithConfig(config)
}

// post sends x.request to a route that go-openai does not know, with those headers that
// have a value. If the reply is a stream, it returns what reads the next event's data.
func (x *exchange) post(ctx context.Context, to *url.URL, header map[string]string) (next func() ([]byte, error), err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	for name, value := range header {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	res, err := x.Do(req)
	if err != nil {
		return nil, err
	}
	if lines, ok := res.Body.(*dataLines); ok {
		return lines.next, nil
	}
	return nil, nil
}

func (c *Client) bearerHeader() map[string]string {
	if c.config.APIKey == "" {
		return nil
	}
	return map[string]string{"Authorization": "Bearer " + c.config.APIKey}
}

// Do implements openai.HTTPDoer.
func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	x.prepare(req)
	x.sent = true
	res, err := httpClient.Do(req)
	if err != nil {
		x.err = err
		return nil, err
	}
	x.status, x.header, x.source = res.StatusCode, res.Header, res.Body
	if x.stream && x.status < http.StatusMultipleChoices {
		res.Body = &dataLines{source: bufio.NewReader(x)}
		return res, nil
	}
	x.drain()
	res.Body = io.NopCloser(bytes.NewReader(x.body))
	return res, nil
}

func (x *exchange) prepare(req *http.Request) {
	if x.request != nil {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.request)), nil }
		req.Body, _ = req.GetBody()
		req.ContentLength = int64(len(x.request))
	}
	// llama.cpp closes a keep-alive connection after a stream, which fails the
	// next request on it. Without TLS, a new one costs little.
	if x.stream && req.URL.Scheme == "http" {
		req.Close = true
		req.Header.Del("Connection")
	}
	// go-openai appends a path to the base URL, so its query is added only here.
	query := req.URL.Query()
	maps.Copy(query, x.client.base.Query())
	req.URL.RawQuery = query.Encode()
}

// Read reads the reply, and keeps every byte of it.
func (x *exchange) Read(p []byte) (int, error) {
	if x.err != nil {
		return 0, x.err
	}
	n, err := x.source.Read(p)
	if x.body = append(x.body, p[:n]...); len(x.body) > x.limit {
		err = errOversized
	}
	if !errors.Is(err, io.EOF) {
		x.err = err
	}
	return n, err
}

// drain reads the rest of the reply. Read records any error.
func (x *exchange) drain() { _, _ = io.Copy(io.Discard, x) }

// setDeadline ends the exchange after d, replacing any earlier deadline.
func (x *exchange) setDeadline(d time.Duration) {
	if x.idle == nil {
		x.idle = time.AfterFunc(d, func() { x.cancel(errStalled) })
		return
	}
	x.idle.Reset(d)
}

func (x *exchange) close() {
	if x.idle != nil {
		x.idle.Stop()
	}
	if x.source != nil {
		_ = x.source.Close()
	}
	x.cancel(nil)
}
