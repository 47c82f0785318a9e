package llm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"
)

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
	status int
	header http.Header
	body   []byte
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
		res.Body = io.NopCloser(&dataLines{source: bufio.NewReader(x)})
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

// dataLines passes on only the data lines of an event stream. go-openai gives
// up after 300 others, and a single comment makes it lose a later error.
type dataLines struct {
	source  *bufio.Reader
	pending bytes.Buffer
}

func (d *dataLines) Read(p []byte) (int, error) {
	for d.pending.Len() == 0 {
		line, err := d.source.ReadBytes('\n')
		if len(line) == 0 || (err != nil && !errors.Is(err, io.EOF)) {
			return 0, err
		}
		field, data, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		if data = bytes.TrimSpace(data); string(field) != "data" || len(data) == 0 {
			continue
		}
		// go-openai intercepts a line that starts {"error": and drops most of its
		// fields. The added space lets it through.
		if rest, found := bytes.CutPrefix(data, []byte(`{"error":`)); found {
			data = append([]byte(`{ "error":`), rest...)
		}
		d.pending.WriteString("data: " + string(data) + "\n")
	}
	return d.pending.Read(p)
}
