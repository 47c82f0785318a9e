package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Errors say how a link's owner wants failures reported.
type Errors struct {
	Refused            func(code, message string) error
	NoAnswer, TooLarge string // the codes of [ErrNoAnswer] and [ErrTooLarge]
}

// ReportAs must be called before the first [Ask].
func (l *Link) ReportAs(e Errors) { l.report = e }

// Ask sends one request and decodes its answer.
func Ask[T any](ctx context.Context, l *Link, op Op, request any) (T, error) {
	var reply struct {
		Value T `json:"value"`
		Error *struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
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
