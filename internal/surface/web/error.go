package web

import (
	"context"
	"errors"
	"net/http"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/chatapi"
)

var statuses = map[string]int{
	bb.ErrInvalid.Code:      http.StatusBadRequest,
	bb.ErrUnauthorized.Code: http.StatusUnauthorized,
	bb.ErrForbidden.Code:    http.StatusForbidden,
	bb.ErrNotFound.Code:     http.StatusNotFound,
	bb.ErrConflict.Code:     http.StatusConflict,
	bb.ErrLeaseLost.Code:    http.StatusConflict,
	bb.ErrBusy.Code:         http.StatusTooManyRequests,
	bb.ErrFull.Code:         http.StatusInsufficientStorage,
	bb.ErrLocked.Code:       http.StatusServiceUnavailable,
	bb.ErrUnavailable.Code:  http.StatusServiceUnavailable,
}

// A statusError is an invalid request with a more specific HTTP status than 400.
type statusError struct {
	status  int
	message string
}

func (m statusError) Error() string { return m.message }

// An errorBody is the JSON of an error response.
type errorBody struct {
	Error bb.Error `json:"error"`
}

func classify(err error) (status int, f errorBody) {
	if m, ok := errors.AsType[statusError](err); ok {
		return m.status, errorBody{bb.Error{Code: bb.ErrInvalid.Code, Message: m.message}}
	}
	if errors.Is(err, context.Canceled) { // the other cause is a client that has gone, and will not read this
		err = bb.ErrUnavailable.With("the server is stopping")
	}
	status, f = http.StatusInternalServerError, errorBody{bb.Error{Code: bb.ErrInternal.Code, Message: err.Error()}}
	if coded, ok := errors.AsType[*bb.Error](err); ok && statuses[coded.Code] != 0 {
		status, f.Error.Code = statuses[coded.Code], coded.Code
	}
	return status, f
}

// refuse turns a request away, in the form of error that its clients can read.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	if !strings.HasPrefix(r.URL.Path, chatRoot+"/") {
		writeError(w, err)
		return
	}
	status, f := classify(err)
	challenge(w, status)
	chatapi.WriteError(w, status, f.Error.Code, f.Error.Message)
}

func challenge(w http.ResponseWriter, status int) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
}

func writeError(w http.ResponseWriter, err error) {
	status, f := classify(err)
	challenge(w, status)
	writeJSON(w, status, f)
}
