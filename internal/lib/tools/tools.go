// Package tools reaches what a team file names outside Chilpan: programs and MCP
// servers. It knows nothing of boards or models.
package tools

import (
	"errors"
	"fmt"
	"time"
)

// ErrUnknownOutcome matches the error of a call that was started and never
// answered. It may have had its effect, or part of it, or none.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

type unknownOutcome struct{ error }

func (u unknownOutcome) Unwrap() error      { return u.error }
func (unknownOutcome) Is(target error) bool { return target == ErrUnknownOutcome }

func timedOut(after time.Duration) error { return fmt.Errorf("it ran past its timeout of %s", after) }
