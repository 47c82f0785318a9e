package chatapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// An apiError is an error whose message a customer may read.
type apiError struct {
	status int
	code   string
	param  string // the field of the request that caused it
	text   string
	turn   *turnInfo // if a run's state caused it
}

func (e *apiError) Error() string { return e.text }

func invalid(param, format string, args ...any) error {
	return &apiError{status: http.StatusBadRequest, code: bb.ErrInvalid.Code, param: param, text: fmt.Sprintf(format, args...)}
}

func unsupported(param, why string) error {
	return &apiError{status: http.StatusBadRequest, code: "unsupported_parameter", param: param, text: why}
}

// statuses has the errors of the board whose messages may be shown. Those of the others may name paths and addresses.
var statuses = map[string]int{
	bb.ErrInvalid.Code:          http.StatusBadRequest,
	protocol.ErrErased.Code:     http.StatusGone,
	protocol.ErrKeyReused.Code:  http.StatusUnprocessableEntity,
	protocol.ErrMaybeTwice.Code: http.StatusConflict,
	protocol.ErrNoAgent.Code:    http.StatusServiceUnavailable,
	runs.ErrWithheld.Code:       http.StatusGone,
}

func classify(err error) *apiError {
	if own, ok := errors.AsType[*apiError](err); ok {
		return own
	}
	if coded, ok := errors.AsType[*bb.Error](err); ok && statuses[coded.Code] != 0 {
		return &apiError{status: statuses[coded.Code], code: coded.Code, text: coded.Message}
	}
	switch {
	case errors.Is(err, protocol.ErrNoTeam):
		return &apiError{status: http.StatusNotFound, code: protocol.ErrNoTeam.Code, param: "model",
			text: "there is no such model; a model is a board with a team attached, and GET /v1/models lists them"}
	case errors.Is(err, bb.ErrFull):
		return &apiError{status: http.StatusInsufficientStorage, code: bb.ErrFull.Code, text: "the server has no room, so the message was not posted"}
	case errors.Is(err, bb.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return &apiError{status: http.StatusServiceUnavailable, code: bb.ErrUnavailable.Code,
			text: "the request was cut off, because the server is unavailable or the token is no longer valid; the message may still be worked on"}
	}
	return &apiError{status: http.StatusInternalServerError, code: bb.ErrInternal.Code, text: "the server failed; the message may still be worked on"}
}

// body is the JSON of the error, in a response or in a stream.
func (e *apiError) body() any {
	fields := map[string]any{"message": e.text, "type": "invalid_request_error", "code": e.code, "param": nil}
	switch {
	case e.status == http.StatusTooManyRequests:
		fields["type"] = "insufficient_quota"
	case e.status >= http.StatusInternalServerError:
		fields["type"] = "server_error"
	}
	if e.param != "" {
		fields["param"] = e.param
	}
	if e.turn != nil {
		fields["chilpan"] = e.turn
	}
	return map[string]any{"error": fields}
}

func sendError(w http.ResponseWriter, e *apiError) {
	// OpenAI's SDKs would send the message again on 408, 409, 429 and 5xx, and its tools may have acted.
	w.Header().Set("X-Should-Retry", "false")
	sendJSON(w, e.status, e.body())
}

// WriteError sends an error in the form that OpenAI's clients show, and tells them not to retry.
func WriteError(w http.ResponseWriter, status int, code, message string) {
	sendError(w, &apiError{status: status, code: code, text: message})
}
