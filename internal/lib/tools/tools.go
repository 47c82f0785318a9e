// Package tools runs the tools that a team file names: programs and MCP
// servers. It knows nothing of boards or models.
package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// ErrUnknownOutcome matches the error of a call that was started and never
// answered. It may have had its effect, or part of it, or none.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// ErrNotStarted matches the error of a call that was turned away before it began, and so had no effect.
var ErrNotStarted = errors.New("the call was not started")

// UnknownOutcome returns an error that reads like cause, and matches [ErrUnknownOutcome].
func UnknownOutcome(cause error) error { return unknownOutcome{cause} }

type unknownOutcome struct{ error }

func (u unknownOutcome) Unwrap() error      { return u.error }
func (unknownOutcome) Is(target error) bool { return target == ErrUnknownOutcome }

type notStarted struct{ error }

func (n notStarted) Unwrap() error      { return n.error }
func (notStarted) Is(target error) bool { return target == ErrNotStarted }

func timedOut(after time.Duration) error { return fmt.Errorf("it ran past its timeout of %s", after) }

// Arguments are those of one call. Numbers are [json.Number], and so stay exact.
type Arguments map[string]any

// ParseArguments reads what a model wrote. Its errors are for the model to act on.
func ParseArguments(text string) (Arguments, error) {
	data := plainjson.EscapeControls(cmp.Or(strings.TrimSpace(text), "{}"))
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	arguments := Arguments{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode((*map[string]any)(&arguments)) != nil || arguments == nil {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return arguments, nil
}

// JSON encodes the arguments for the tool: as validated, with no duplicate keys.
func (a Arguments) JSON() json.RawMessage { return encode(a) }

// Canonical is the same for all ways of writing the same arguments: whatever the
// order of keys, the spacing, the escapes and the notation of numbers.
func (a Arguments) Canonical() string { return plainjson.CanonicalValue(map[string]any(a)) }

// MapStrings returns the arguments with edit applied to each string value.
func (a Arguments) MapStrings(edit func(string) string) Arguments {
	return plainjson.MapLeaves(map[string]any(a), func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return edit(text)
		}
		return leaf
	}).(map[string]any)
}

func encode(value any) json.RawMessage {
	data, _ := plainjson.Marshal(value) // it was read from JSON
	return data
}

const maxName = 64

var (
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	validStart   = regexp.MustCompile(`^[A-Za-z_]`)
)

// SafeName returns the nearest name for a tool that every provider accepts, and
// that is not among those taken.
func SafeName(name string, taken map[string]bool) string {
	if name = unsafeInName.ReplaceAllString(name, "_"); !validStart.MatchString(name) {
		name = "_" + name
	}
	for n, suffix := 2, ""; ; n++ {
		if free := name[:min(len(name), maxName-len(suffix))] + suffix; !taken[free] {
			return free
		}
		suffix = fmt.Sprint("_", n)
	}
}
