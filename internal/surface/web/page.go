package web

import (
	"context"
	"iter"
	"math"
	"strconv"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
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
		Kinds: r.query["kind"], Key: r.query.Get("key"), Scope: r.scopeParam(), History: r.boolParam("history", false),
		Newest: r.query.Get("order") == "newest",
	}
	if order := r.query.Get("order"); order != "" && order != "oldest" && !f.Newest {
		r.invalid("order must be oldest or newest, not %.40q", order)
	}
	return f
}

// scopeParam refuses an empty scope, which would list every customer's records where one's were meant.
func (r *request) scopeParam() string {
	if r.query.Has("scope") && r.query.Get("scope") == "" {
		r.invalid("the scope is empty; to list every scope, leave it out")
	}
	return r.query.Get("scope")
}

func (r *request) limitParam() int { return r.intParam("limit", defaultLimit, 1, maxLimit) }

// A cursor is an item's place in its list: the ids that the list is sorted by.
type cursor []uint64

func (c cursor) String() string {
	ids := make([]string, len(c))
	for i, id := range c {
		ids[i] = strconv.FormatUint(id, 10)
	}
	return strings.Join(ids, ".")
}

// cursorParam reads a cursor of so many ids. They are zero for the first page.
func (r *request) cursorParam(ids int) cursor {
	c, text := make(cursor, ids), r.query.Get("cursor")
	for i, id := range strings.SplitN(text, ".", ids) {
		c[i], _ = strconv.ParseUint(id, 10, 63) // after an error, c is not what the text spells
	}
	if text != "" && text != c.String() {
		r.invalid(`cursor must be the "next" of an earlier page, not %.40q`, text)
	}
	return c
}

// A pager fills one page.
type pager[T any] struct {
	page         page[T]
	last         cursor
	limit, bytes int
}

func newPager[T any](limit int) *pager[T] {
	return &pager[T]{page: page[T]{Items: []T{}}, limit: limit}
}

// add puts an item on the page. If that is full, it sets Next and reports false.
func (p *pager[T]) add(item T, at cursor, size int) bool {
	if len(p.page.Items) == p.limit || p.bytes >= pageBytes {
		p.page.Next = p.last.String()
		return false
	}
	p.page.Items, p.last, p.bytes = append(p.page.Items, item), at, p.bytes+size
	return true
}

// paged reads the requested page of a list. convert gives each record's JSON form,
// its id for the cursor, and its size towards pageBytes.
func paged[R, T any](r *request, list func(context.Context, bb.Filter) iter.Seq2[R, error], convert func(R) (item T, id uint64, size int)) (page[T], error) {
	f, p := r.filter(), newPager[T](r.limitParam())
	f.After, f.Limit = r.cursorParam(1)[0], p.limit+1 // the extra record shows that there is a next page
	if r.err != nil {
		return p.page, r.err
	}
	for record, err := range list(r.ctx, f) {
		if err != nil {
			return p.page, err
		}
		if item, id, size := convert(record); !p.add(item, cursor{id}, size) {
			break
		}
	}
	return p.page, nil
}

// An excerpt is an entry that may have been shortened for a list.
type excerpt struct {
	bb.Entry
	Clipped   bool   `json:"clipped,omitempty"`
	DataStart string `json:"data_start,omitempty"` // of the JSON of data that was dropped
}

func (x excerpt) size() int { return len(x.Text) + len(x.Data) + len(x.DataStart) }

// clipParam returns how many characters of each entry the client wants.
func (r *request) clipParam() int { return r.intParam("clip", math.MaxInt32, 1, math.MaxInt32) }

// clip cuts an entry's text after so many characters. Of data that is longer, it keeps the start as a string.
func clip(e bb.Entry, characters int) excerpt {
	x := excerpt{Entry: e}
	if len(e.Data) > characters {
		x.Data, x.DataStart = nil, firstCharacters(plainjson.Readable(e.Data), characters)
	}
	x.Text = firstCharacters(e.Text, characters)
	x.Clipped = x.DataStart != "" || len(x.Text) < len(e.Text)
	return x
}

func firstCharacters(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for at := range text {
		if n--; n < 0 {
			return strings.Clone(text[:at]) // a copy lets the rest be freed
		}
	}
	return text
}
