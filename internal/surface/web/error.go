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

// A misfit is an invalid request for which HTTP has a status of its own.
type misfit struct {
	status  int
	message string
}

func (m misfit) Error() string { return m.message }

// A failure is an error as clients read it.
type failure struct {
	Error bb.Error `json:"error"`
}

func classify(err error) (status int, f failure) {
	if m, ok := errors.AsType[misfit](err); ok {
		return m.status, failure{bb.Error{Code: bb.ErrInvalid.Code, Message: m.message}}
	}
	if errors.Is(err, context.Canceled) { // or the client has gone, and nobody reads this
		err = bb.ErrUnavailable.With("the server is stopping")
	}
	status, f = http.StatusInternalServerError, failure{bb.Error{Code: bb.ErrInternal.Code, Message: err.Error()}}
	if coded, ok := errors.AsType[*bb.Error](err); ok && statuses[coded.Code] != 0 {
		status, f.Error.Code = statuses[coded.Code], coded.Code
	}
	return status, f
}

func refuse(w http.ResponseWriter, err error) {
	status, f := classify(err)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	send(w, status, f)
}
