package replica

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// cutLog leaves the log as a power cut may: with nothing after a sequence.
func cutLog(t *testing.T, r *Replica, last Moment) {
	var kept []*jetstream.RawStreamMsg
	for seq := range uint64(last) {
		msg, err := r.stream.handle.GetMsg(t.Context(), seq+1)
		check(t, err)
		kept = append(kept, msg)
	}
	check(t, r.stream.js.DeleteStream(t.Context(), r.stream.name))
	check(t, r.stream.create(t.Context(), 1))
	for _, msg := range kept {
		_, err := r.stream.js.PublishMsg(t.Context(), &nats.Msg{Subject: msg.Subject, Header: nats.Header{recordHeader: msg.Header[recordHeader]}, Data: msg.Data})
		check(t, err)
	}
}

// trimLog leaves only a snapshot.
func trimLog(t *testing.T, r *Replica, term *Term) {
	check(t, r.Store.Write(func(tx *store.Tx) error { tx.Advance(); return nil }))
	check(t, r.sendSnapshot(t.Context(), term, 0))
	check(t, r.trim(term))
}

func follow(ctx context.Context, r *Replica) error {
	head, f, err := r.look(ctx)
	if err != nil {
		return err
	}
	return r.catchUp(ctx, f.Position, head)
}

func TestAFileWithWritesThatTheLogLostIsKept(t *testing.T) {
	writes := func(t *testing.T, r *Replica, n int) {
		for i := range n {
			check(t, put(r, fmt.Sprint("other", i), "x"))
		}
	}
	// The file's last write has sequence 4, and the log is cut after 2.
	for name, goOn := range map[string]func(*testing.T, *Replica){
		"nobody leads":           nil,
		"idle":                   func(t *testing.T, b *Replica) { takeOver(t, b).beat() },
		"to the same position":   func(t *testing.T, b *Replica) { takeOver(t, b); writes(t, b, 1) },
		"through that position":  func(t *testing.T, b *Replica) { takeOver(t, b); writes(t, b, 3) },
		"past that position":     func(t *testing.T, b *Replica) { takeOver(t, b).beat(); writes(t, b, 1) },
		"trimmed":                func(t *testing.T, b *Replica) { term := takeOver(t, b); writes(t, b, 3); trimLog(t, b, term) },
		"after an idle term too": func(t *testing.T, b *Replica) { takeOver(t, b).beat(); trimLog(t, b, takeOver(t, b)) },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := pair(t)
			term := takeOver(t, a)
			check(t, put(a, "kept", "x"))
			synced := term.Now()
			term.beat()
			check(t, put(a, "lost", "x"))
			cutLog(t, a, synced)
			if goOn != nil {
				goOn(t, b)
			}
			err := follow(t.Context(), a)
			if err == nil || !strings.Contains(err.Error(), "has writes that stream chilpan-main") || !strings.Contains(err.Error(), "coordinator restore") {
				t.Errorf("got %v", err)
			}
			if refused(err) != (goOn != nil) { // until another has gone on, a NATS node may only be behind
				t.Errorf("refused: %v", refused(err))
			}
			wantNames(t, a, "kept lost")
		})
	}
}

func TestALogThatLostNoBatchIsFollowed(t *testing.T) {
	a, b := pair(t)
	term := takeOver(t, a)
	check(t, put(a, "first", "x"))
	synced := term.Now()
	takeOver(t, a).beat()
	check(t, follow(t.Context(), b))
	cutLog(t, a, synced)
	takeOver(t, b)
	check(t, put(b, "second", "x"))
	check(t, follow(t.Context(), a))
	wantNames(t, a, "first second")
}

func TestAStandbyCatchesUpAfterAnyNumberOfTerms(t *testing.T) {
	for _, terms := range []int{1, 3, 120} { // the last are more than one message can list
		a, b := pair(t)
		takeOver(t, a)
		check(t, put(a, "first", "x"))
		for round := range 2 { // the second starts from a snapshot
			var term *Term
			for i := range terms {
				term = takeOver(t, b)
				check(t, put(b, "last", fmt.Sprint(round, i)))
			}
			trimLog(t, b, term)
			check(t, follow(t.Context(), a))
			wantNames(t, a, "first last")
		}
	}
}

func TestALeaderOfTheFirstReleaseIsFollowed(t *testing.T) {
	a, b := pair(t)
	takeOver(t, a)
	check(t, put(a, "first", "x"))
	old := takeOver(t, b)
	check(t, old.append(beats, func(next *record) { next.Term = "" }))
	check(t, put(b, "second", "x"))
	takeOver(t, b)
	check(t, put(b, "third", "x"))
	check(t, follow(t.Context(), a))
	wantNames(t, a, "first second third")
}
