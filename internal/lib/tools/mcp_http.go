package tools

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxErrorBody bounds how much of a failed request's response is read.
const maxErrorBody = 64 << 10

// freshConnections opens a connection for each request. On one that is reused, a
// server that had already gone looks like one that died during the call.
var freshConnections = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: 10 * time.Second}

// An httpTransport adds the key to requests, and reports to each call's [delivery].
//
// It turns an error status for any request of a call into a [statusError]. Given the
// response itself, the SDK would end the session, and with it every other call.
type httpTransport struct{ key string }

func (t httpTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	r = r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if t.key != "" {
		r.Header.Set("Authorization", "Bearer "+t.key) // the SDK follows no redirect to another origin
	}
	d := deliveryOf(r.Context())
	if d == nil {
		return freshConnections.RoundTrip(r)
	}
	isCall := isToolCall(messageOf(r))
	r.GetBody = nil // without it, net/http cannot send the request again
	response, err := freshConnections.RoundTrip(r)
	if isCall && connected.Load() && (err != nil || !turnedAway(response.StatusCode)) {
		d.began.Store(true)
	}
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	status := readStatus(response)
	if r.Method == http.MethodGet { // it was to resume the call's stream, so no answer will come
		status.resuming = true
		d.abort(status)
	}
	return nil, status
}

// messageOf returns the message that r carries, or nil.
func messageOf(r *http.Request) jsonrpc.Message {
	if r.GetBody == nil {
		return nil
	}
	body, _ := r.GetBody() // the SDK holds it in memory
	data, _ := io.ReadAll(body)
	message, _ := jsonrpc.DecodeMessage(data)
	return message
}

// turnedAway reports whether a status says that the request was not acted on.
func turnedAway(status int) bool {
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusNotImplemented, http.StatusServiceUnavailable:
		return true
	}
	return status/100 == 4
}

// A statusError is an HTTP response of 400 or above.
type statusError struct {
	code     int
	answer   *jsonrpc.Error // from its body, if that is a JSON-RPC error
	resuming bool
}

func readStatus(response *http.Response) *statusError {
	defer response.Body.Close()
	var body struct {
		JSONRPC string         `json:"jsonrpc"`
		Error   *jsonrpc.Error `json:"error"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxErrorBody)).Decode(&body) != nil || body.JSONRPC != "2.0" {
		body.Error = nil
	}
	return &statusError{code: response.StatusCode, answer: body.Error}
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code)))
	if e.resuming {
		text = "resume the call's stream: " + text
	}
	if e.answer != nil {
		text += ": " + e.answer.Message
	}
	return text
}
