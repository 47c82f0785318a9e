package llm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// keptOfOversized is how much of a body over the cap is kept for the receipt.
const keptOfOversized = 64 << 10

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

type response struct {
	status int
	header http.Header
	body   []byte
}

// post makes one request and reads at most limit bytes of reply. It returns an
// error unless the server reported success. The body has lost any distinctive
// secret either way, so that none reaches what is decoded from it.
func (c *Client) post(ctx context.Context, path string, body []byte, limit int) (response, error) {
	call, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var connected atomic.Bool
	call = httptrace.WithClientTrace(call, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})

	res, err := c.exchange(call, path, body, limit+1)
	oversized := len(res.body) > limit
	switch {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case err != nil && !connected.Load():
		err = c.fail(Unreachable, 0, "cannot reach %s: %s; start the server or correct model.base_url", c.endpoint(), connectFailure(err))
	case err != nil && call.Err() != nil:
		err = c.fail(Transient, res.status, "no reply from %s within model.timeout (%s); try again or raise it", c.endpoint(), c.config.Timeout)
	case err != nil && res.status < http.StatusMultipleChoices:
		err = c.fail(Transient, res.status, "the connection to %s broke; try again%s", c.endpoint(), c.quote(rootCause(err).Error()))
	case oversized && res.status < http.StatusMultipleChoices:
		err = c.fail(Transient, res.status, "the reply from %s is over %d MiB; check the server", c.endpoint(), limit>>20)
	default: // A failure's status stands, even if its body did not arrive whole.
		err = c.classify(res)
	}

	res.body = c.redactor.reply(res.body)
	if oversized {
		res.body = bytes.Clone(res.body[:min(len(res.body), keptOfOversized)])
	}
	return res, err
}

// exchange returns as much of the response as arrived, up to limit bytes.
func (c *Client) exchange(ctx context.Context, path string, body []byte, limit int) (response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	if c.config.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.config.APIKey)
	}
	res, err := httpClient.Do(req)
	if err != nil {
		return response{}, err
	}
	defer func() { _ = res.Body.Close() }()
	raw, err := io.ReadAll(io.LimitReader(res.Body, int64(limit)))
	return response{status: res.StatusCode, header: res.Header, body: raw}, err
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
