package web

import (
	"context"
	"iter"
	"math"
	"strconv"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A page ends at its limit, or once its entries hold pageBytes.
const (
	defaultLimit = 100
	maxLimit     = 10_000
	pageBytes    = 8 << 20
)

// A page is part of a list.
type page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
}

// singlePage wraps a list that is never paged.
func singlePage[T any](items []T, err error) (page[T], error) {
	return page[T]{Items: append([]T{}, items...)}, err
}

// filter reads whichever parameters of a filter the route takes.
func (r *request) filter() bb.Filter {
	f := bb.Filter{
		Board: r.query.Get("board"), Run: readID[bb.EntryID](r, r.query.Get("run")),
		Kinds: r.query["kind"], Key: r.query.Get("key"), Scope: r.query.Get("scope"), History: r.boolParam("history", false),
		Newest: r.query.Get("order") == "newest",
	}
	if order := r.query.Get("order"); order != "" && order != "oldest" && !f.Newest {
		r.invalid("order must be oldest or newest, not %.40q", order)
	}
	if cursor := r.query.Get("cursor"); cursor != "" {
		var err error
		if f.After, err = strconv.ParseUint(cursor, 10, 63); err != nil {
			r.invalid(`cursor must be the "next" of an earlier page, not %.40q`, cursor)
		}
	}
	return f
}

// paged reads the requested page of a list. convert gives each record's JSON form,
// its id for the cursor, and its size towards pageBytes.
func paged[R, T any](r *request, list func(context.Context, bb.Filter) iter.Seq2[R, error], convert func(R) (item T, id uint64, size int)) (page[T], error) {
	f, limit := r.filter(), r.intParam("limit", defaultLimit, 1, maxLimit)
	p := page[T]{Items: []T{}}
	if r.err != nil {
		return p, r.err
	}
	f.Limit = limit + 1 // the extra record shows that there is a next page
	last, bytes := f.After, 0
	for record, err := range list(r.ctx, f) {
		if err != nil {
			return p, err
		}
		if len(p.Items) == limit || bytes >= pageBytes {
			p.Next = strconv.FormatUint(last, 10)
			break
		}
		item, id, size := convert(record)
		p.Items, last, bytes = append(p.Items, item), id, bytes+size
	}
	return p, nil
}

// An excerpt is an entry that may have been shortened for a list.
type excerpt struct {
	bb.Entry
	Clipped bool `json:"clipped,omitempty"`
}

// clipParam returns how many characters of each entry the client wants.
func (r *request) clipParam() int { return r.intParam("clip", math.MaxInt32, 1, math.MaxInt32) }

// clip cuts an entry's text after so many characters, and drops data that is longer.
func clip(e bb.Entry, characters int) excerpt {
	x := excerpt{Entry: e}
	if len(e.Data) > characters {
		x.Data, x.Clipped = nil, true
	}
	if len(e.Text) <= characters {
		return x
	}
	for at := range e.Text {
		if characters--; characters < 0 {
			x.Text, x.Clipped = strings.Clone(e.Text[:at]), true // a copy lets the rest be freed
			break
		}
	}
	return x
}
