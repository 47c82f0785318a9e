package query

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/ncruces/go-sqlite3"
)

// replaceSums replaces SQLite's sum, total and avg, which read the text '1,234.5' as 1 and add in binary.
func (db *database) replaceSums() (err error) {
	for _, name := range []string{"sum", "total", "avg"} {
		err = errors.Join(err, db.CreateWindowFunction(name, 1, sqlite3.DETERMINISTIC, func() sqlite3.AggregateFunction { return &sum{name: name, exact: db.exact} }))
	}
	return err
}

// A sum adds decimals exactly, and refuses text.
type sum struct {
	name          string
	total         big.Rat
	terms, floats int64
	exact         exactFloats
	long          bool // a term has digits that look like noise, and so may the total
}

func (s *sum) Step(ctx sqlite3.Context, arg ...sqlite3.Value) { s.add(ctx, arg[0], 1) }

func (s *sum) Inverse(ctx sqlite3.Context, arg ...sqlite3.Value) { s.add(ctx, arg[0], -1) }

func (s *sum) add(ctx sqlite3.Context, v sqlite3.Value, sign int64) {
	var term big.Rat
	switch v.Type() {
	case sqlite3.NULL:
		return
	case sqlite3.INTEGER:
		term.SetInt64(v.Int64())
	case sqlite3.FLOAT:
		if _, finite := term.SetString(strconv.FormatFloat(s.exact.withoutNoise(v.Float()), 'g', -1, 64)); !finite {
			ctx.ResultError(errTooLarge)
			return
		}
		s.floats, s.long = s.floats+sign, s.long || s.exact[v.Float()]
	default:
		ctx.ResultError(fmt.Errorf("%s() takes numbers, and was given the text %.40q", s.name, v.Text()))
		return
	}
	if s.terms += sign; sign < 0 {
		term.Neg(&term)
	}
	s.total.Add(&s.total, &term)
}

var errTooLarge = errors.New("a number in the result is too large")

func (s *sum) Value(ctx sqlite3.Context) {
	switch total := &s.total; {
	case s.terms == 0 && s.name != "total":
		ctx.ResultNull()
	case s.name == "sum" && s.floats == 0 && total.Num().IsInt64():
		ctx.ResultInt64(total.Num().Int64())
	case s.name == "sum" && s.floats == 0:
		ctx.ResultError(errors.New("the sum is too large for an integer; total() gives it rounded"))
	default:
		if s.name == "avg" {
			total = new(big.Rat).Quo(total, big.NewRat(s.terms, 1))
		}
		f, _ := total.Float64()
		if s.long {
			s.exact.keep(f)
		}
		ctx.ResultFloat(f)
	}
}
