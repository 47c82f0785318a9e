//go:build unix

package e2e

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// An erasure is of a customer who has told a secret: of the whole scope, or of the one turn that has it.
type erasure struct {
	request       bb.Erasure
	scope, secret string
	turns         []bb.EntryID // those that must go
	report        bb.Erased
}

// confide is a new customer, who tells a secret and waits for the answer.
func (l *load) confide(board *bb.Client, dice *rand.Rand) erasure {
	word := func() string { // which no tokenizer splits and no compressor shortens
		letters := []byte("bcdfghjklmnpqrtvwxz")
		dice.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
		return string(letters)
	}
	e := erasure{scope: word(), secret: word()}
	if dice.IntN(2) == 0 {
		e.secret = e.scope // then the scope goes, and its name must too
	}
	first := l.say(board, e.scope, "My password is "+e.secret)
	e.turns, e.request = []bb.EntryID{first}, bb.Erasure{Board: deskBoard, Scope: e.scope}
	if e.secret != e.scope {
		e.request = bb.Erasure{Entries: e.turns}
	}
	l.await(l.t.Context(), board, dice, first)
	// If the search could not find the secret now, it would prove nothing later.
	eventually(l.t, "a secret to be in the folder", func() bool { return l.filesWith(e) != nil })
	return e
}

// followUp sends two more turns. They have the secret in their history, and are often under way when it is erased.
func (l *load) followUp(board *bb.Client, dice *rand.Rand, e *erasure) {
	for _, text := range []string{"Did you get that?", "Please forget it."} {
		if id := l.say(board, e.scope, text); e.request.Scope != "" {
			e.turns = append(e.turns, id)
		}
	}
	dawdle(l.ctx, dice, 300*time.Millisecond)
}

func (l *load) say(board *bb.Client, scope, text string) bb.EntryID {
	turn, err := board.Post(l.t.Context(), bb.Write{Entry: bb.Entry{Board: deskBoard, Scope: scope, Kind: kindMessage, Text: text}})
	must(l.t, err)
	return turn.ID
}

// erase returns once the erasure has been acknowledged. The caller holds l.erasing.
func (l *load) erase(board *bb.Client, e erasure) {
	var err error
	e.report, err = board.Erase(l.t.Context(), e.request)
	if l.unexpected(err); err == nil {
		l.erasures = append(l.erasures, e)
		l.wantErased(e)
	}
}

// confideAndErase leaves two erasures in three to killInErasure.
func (l *load) confideAndErase(board *bb.Client, dice *rand.Rand) {
	e := l.confide(board, dice)
	if dice.IntN(3) > 0 {
		select {
		case l.toErase <- e:
			return
		case <-l.ctx.Done():
		}
	}
	l.followUp(board, dice, &e)
	l.erasing.Lock()
	defer l.erasing.Unlock()
	l.erase(board, e)
}

// killInErasure kills the coordinator before it has acknowledged an erasure: while it
// copies the board one time, and just after the request has reached it the next.
func (r *rig) killInErasure(dice *rand.Rand) bool {
	var e erasure
	select {
	case e = <-r.load.toErase:
	case <-time.After(patience):
		r.t.Error("gave up waiting for a secret to erase")
		return false
	}
	r.load.followUp(r.board, dice, &e)
	r.load.erasing.Lock()
	defer r.load.erasing.Unlock()
	unanswered, answered := context.WithCancel(r.t.Context())
	defer func() { <-unanswered.Done() }()
	erase := func() { defer answered(); r.load.erase(r.board, e) }

	r.mu.Lock()
	defer r.mu.Unlock()
	var tookEffect bool
	if r.erasureKills%2 == 0 {
		go erase()
		tookEffect = r.rewrites.kill(unanswered, r.site, dice, r.coordinator, nil)
		r.startCoordinator()
		r.wantErased(e) // the records had gone, so it must finish the copy before it serves
	} else {
		arrival := r.proxy.setTrap(1, 1, func(m message) bool { return m.request == wire.Erase })
		go erase()
		arrived := r.proxy.await(arrival)
		dawdle(unanswered, dice, 20*time.Millisecond)
		r.coordinator.kill()
		tookEffect = arrived && unanswered.Err() == nil
		r.startCoordinator()
	}
	r.erasureKills += oneIf(tookEffect)
	return tookEffect
}

// filesWith returns the files of the board's folder that have any of the secrets.
func (r *rig) filesWith(erasures ...erasure) (found []string) {
	for _, path := range r.files() {
		content, err := os.ReadFile(path)
		if !errors.Is(err, fs.ErrNotExist) {
			must(r.t, err)
		}
		if slices.ContainsFunc(erasures, func(e erasure) bool { return bytes.Contains(content, []byte(e.secret)) }) {
			found = append(found, path)
		}
	}
	return found
}

func (r *rig) wantErased(erasures ...erasure) {
	if found := r.filesWith(erasures...); found != nil {
		r.t.Errorf("%s still have a secret of the erasures %+v", found, erasures)
	}
}

// erasuresTookNoMore requires that an entry is gone if an erasure reported it, and only then. The
// other audits would miss anything that went from a run which stays.
func (a *audit) erasuresTookNoMore(erasures []erasure) {
	gone, scopes := map[bb.EntryID]bool{}, map[string]erasure{}
	for _, e := range erasures {
		scopes[e.scope] = e
		for _, id := range e.report.Entries {
			gone[id] = true
		}
		// A scope may also have had a nudge after each answer.
		missed := slices.ContainsFunc(e.turns, func(id bb.EntryID) bool { return !slices.Contains(e.report.Runs, id) })
		if missed || len(e.report.Runs) > len(e.turns)*(1+oneIf(e.request.Scope != "")) {
			a.t.Errorf("the erasure of the turns %v reported %+v", e.turns, e.report)
		}
		a.totals.add("Erasures", "of a scope", oneIf(e.request.Scope != ""))
		a.totals.add("Erasures", "of one turn", oneIf(e.request.Scope == ""))
		a.totals.add("Erasures", "runs stopped", e.report.Stopped)
		a.totals.add("Erasures", "receipts blanked", e.report.Receipts)
	}
	for id := range bb.EntryID(len(a.entries) + len(gone)) { // ids leave no gaps
		e, there := a.entries[id+1]
		if there == gone[id+1] || scopes[e.Scope].request.Scope != "" {
			a.t.Errorf("entry %s was reported as erased: %t; the board has %+v", id+1, gone[id+1], e)
		}
	}
	for _, c := range a.calls {
		if _, exposed := scopes[a.runByID[c.Run].Scope]; c.Erased && !exposed {
			a.t.Errorf("the receipt of call %s was blanked, and nothing of its scope was erased", c.ID)
		}
	}
}
