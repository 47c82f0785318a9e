//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A value is what a key holds. The zero value is a key that does not exist.
type value struct {
	version int
	text    string
}

// A keyOp read a value, or tried to write it over the version before.
type keyOp struct {
	write bool
	value
}

func stepKey(now value, op keyOp, got answer) (value, bool) {
	switch {
	case !op.write:
		return now, op.value == now
	case op.version == now.version+1:
		return op.value, got != refused
	}
	return now, got != accepted
}

// compareAndSet reads a shared key and writes it twice over that version, so the
// second write should land only if the first did not. The keys move to a new
// board now and then, which keeps each history short.
func (l *load) compareAndSet(board *bb.Client, dice *rand.Rand) {
	f := bb.Filter{Board: fmt.Sprint("keys-", l.serial.Load()/500), Key: fmt.Sprint("key-", dice.IntN(2))}
	object := f.Board + "/" + f.Key

	var read value
	called := clock()
	for e, err := range board.Entries(l.t.Context(), f) {
		if err != nil && !errors.Is(err, bb.ErrNotFound) {
			l.unexpected(err)
			return
		}
		read = value{e.Version, e.Text}
	}
	l.keys.add(object, called, keyOp{value: read}, accepted)

	for range 2 {
		dawdle(l.ctx, dice, 100*time.Millisecond)
		next, called := value{read.version + 1, l.unique()}, clock()
		e, got := l.write(board, dice, bb.Write{Entry: bb.Entry{Board: f.Board, Key: f.Key, Kind: "fact", Text: next.text}, IfVersion: &read.version})
		l.keys.add(object, called, keyOp{true, next}, got)
		if got == accepted && e.Version != next.version {
			l.t.Errorf("%s: a write over version %d made version %d", object, read.version, e.Version)
		}
	}
}

// keysAreLinearizable ends each history with what the board holds now.
func (a *audit) keysAreLinearizable(h *history) {
	for _, e := range a.entries {
		if e.Key != "" && e.Current() {
			h.add(e.Board+"/"+e.Key, a.began, keyOp{value: value{e.Version, e.Text}}, accepted)
		}
	}
	linearizable(a, "keys", h, stepKey)
}
