package web

import (
	"context"
	"errors"
	"net/http"

	bb "github.com/chilpan/chilpan/blackboard"
)

// The codes that only HTTP has.
var (
	errUnauthorized = &bb.Error{Code: "unauthorized"}
	errForbidden    = &bb.Error{Code: "forbidden"}
)

var statuses = map[string]int{
	bb.ErrInvalid.Code:     http.StatusBadRequest,
	errUnauthorized.Code:   http.StatusUnauthorized,
	errForbidden.Code:      http.StatusForbidden,
	bb.ErrNotFound.Code:    http.StatusNotFound,
	bb.ErrConflict.Code:    http.StatusConflict,
	bb.ErrLeaseLost.Code:   http.StatusConflict,
	bb.ErrBusy.Code:        http.StatusTooManyRequests,
	bb.ErrFull.Code:        http.StatusInsufficientStorage,
	bb.ErrLocked.Code:      http.StatusServiceUnavailable,
	bb.ErrUnavailable.Code: http.StatusServiceUnavailable,
}

// A statusError is an invalid request for which HTTP has a status of its own.
type statusError struct {
	status  int
	message string
}

func (m statusError) Error() string { return m.message }

// A errorBody is an error as clients read it.
type errorBody struct {
	Error bb.Error `json:"error"`
}

func classify(err error) (status int, f errorBody) {
	if m, ok := errors.AsType[statusError](err); ok {
		return m.status, errorBody{bb.Error{Code: bb.ErrInvalid.Code, Message: m.message}}
	}
	if errors.Is(err, context.Canceled) { // or the client has gone, and nobody reads this
		err = bb.ErrUnavailable.With("the server is stopping")
	}
	status, f = http.StatusInternalServerError, errorBody{bb.Error{Code: bb.ErrInternal.Code, Message: err.Error()}}
	if coded, ok := errors.AsType[*bb.Error](err); ok && statuses[coded.Code] != 0 {
		status, f.Error.Code = statuses[coded.Code], coded.Code
	}
	return status, f
}

func writeError(w http.ResponseWriter, err error) {
	status, f := classify(err)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, status, f)
}
