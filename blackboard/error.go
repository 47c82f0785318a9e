package blackboard

import "fmt"

// An Error has a code that survives the wire and never changes. Test for one
// with [errors.Is] against the values below.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// The errors that callers branch on.
var (
	// ErrInvalid means that the request breaks a rule or a limit.
	ErrInvalid = &Error{"invalid", "invalid request"}
	// ErrUnauthorized means that a token is missing, wrong, revoked or expired.
	ErrUnauthorized = &Error{"unauthorized", "no valid token"}
	// ErrForbidden means that the request is beyond the rights, board or scope of its token.
	ErrForbidden = &Error{"forbidden", "the token may not do that"}
	// ErrNotFound means that a named board, entry, run, task or call does not exist.
	ErrNotFound = &Error{"not_found", "not found"}
	// ErrConflict means that a compare-and-set met another version.
	ErrConflict = &Error{"conflict", "version conflict"}
	// ErrLeaseLost means that the task went to another holder or its run stopped.
	ErrLeaseLost = &Error{"lease_lost", "lease lost"}
	// ErrBusy means that the request must wait for work in flight. Ask again.
	ErrBusy = &Error{"busy", "waiting for calls in flight"}
	// ErrLocked means that another coordinator has the board file open.
	ErrLocked = &Error{"locked", "another coordinator has the board file open"}
	// ErrUnavailable means that no coordinator answered. A write may or may not have landed.
	ErrUnavailable = &Error{"unavailable", "no coordinator answers"}
	// ErrFull means that the coordinator's disk has no room. The write did not land.
	ErrFull = &Error{"full", "no room on the coordinator's disk"}
	// ErrInternal means that the coordinator could not read or write its file.
	ErrInternal = &Error{"internal", "the coordinator failed"}
)

func (e *Error) Error() string { return e.Message }

// Is matches any Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// With returns an error with the same code and a message of its own.
func (e *Error) With(format string, args ...any) error {
	return &Error{e.Code, fmt.Sprintf(format, args...)}
}
