package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Errors say how a link's owner wants failures reported.
type Errors struct {
	Refused            func(code, message string) error
	NoAnswer, TooLarge string // the codes of [ErrNoAnswer] and [ErrTooLarge]
}

// ReportAs must be called before the first [Ask].
func (l *Link) ReportAs(e Errors) { l.report = e }

type callerKey struct{}

// limitedPrefix starts the op of a request from a limited caller. A coordinator
// that knows nothing of limits so refuses it, rather than answer in full.
const limitedPrefix = "limited_"

// WithCaller makes [Ask] send each request under ctx as a [Pair] of the caller and the request.
func WithCaller(ctx context.Context, caller any) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Limited returns the op itself, and whether it came from a limited caller.
func (op Op) Limited() (Op, bool) {
	plain, limited := strings.CutPrefix(string(op), limitedPrefix)
	return Op(plain), limited
}

// Ask sends one request and decodes its answer.
func Ask[T any](ctx context.Context, l *Link, op Op, request any) (T, error) {
	var reply struct {
		Value T `json:"value"`
		Error *struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if caller := ctx.Value(callerKey{}); caller != nil {
		op, request = limitedPrefix+op, With(caller, request)
	}
	body, err := l.Request(ctx, op, request)
	switch {
	case errors.Is(err, ErrNoAnswer):
		return reply.Value, l.report.Refused(l.report.NoAnswer, err.Error())
	case errors.Is(err, ErrTooLarge):
		return reply.Value, l.report.Refused(l.report.TooLarge, err.Error())
	case err != nil:
		return reply.Value, err
	}
	if err := plainjson.Unmarshal(body, &reply); err != nil {
		return reply.Value, fmt.Errorf("read the coordinator's answer to %s: %w", op, err)
	}
	if reply.Error != nil {
		return reply.Value, l.report.Refused(reply.Error.Code, reply.Error.Message)
	}
	return reply.Value, nil
}

// resendAfter is how long a request's first try waits for its answer. Each
// further try waits twice as long.
func (op Op) resendAfter() time.Duration {
	if op, _ = op.Limited(); op == Lease || op == Renew || op == Finish {
		// A lease runs out while its holder waits, and these are safe to repeat.
		return 500 * time.Millisecond
	}
	return 5 * time.Second
}
