package replica

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pair returns two replicas that do only what the test tells them, on one NATS
// node with small messages.
func pair(t *testing.T) (a, b *Replica) {
	node, err := natsd.NewServer(&natsd.Options{DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(), MaxPayload: 4096})
	check(t, err)
	node.Start()
	t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
	conn, err := nats.Connect("", nats.InProcessServer(node))
	check(t, err)
	t.Cleanup(conn.Close)
	join := func() *Replica {
		dir := t.TempDir()
		file, err := store.Open(filepath.Join(dir, "board.db"), "", func([]bb.Change) {})
		check(t, err)
		t.Cleanup(func() { check(t, file.Close()) })
		r, err := Join(t.Context(), Options{Conn: conn, Store: file, Dir: dir, Replicas: 1, Logger: zap.NewNop()})
		check(t, err)
		return r
	}
	return join(), join()
}

func takeOver(t *testing.T, r *Replica) *Term {
	t.Helper()
	head, f, err := r.look(t.Context())
	check(t, err)
	check(t, r.catchUp(t.Context(), f.Position, head))
	term, err := r.claim(t.Context(), head, false)
	check(t, err)
	r.Store.WriteThrough(term)
	return term
}

func put(r *Replica, name, digest string) error {
	return r.Store.Write(func(tx *store.Tx) error {
		tx.PutDocument("b", "", protocol.Document{Name: name, Digest: digest})
		return nil
	})
}

func wantNames(t *testing.T, r *Replica, want string) {
	t.Helper()
	var names []string
	check(t, r.Store.Read(func(tx *store.Tx) error {
		for d := range tx.Documents("b", "") {
			names = append(names, d.Name)
		}
		return nil
	}))
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the file holds %q, want %q", got, want)
	}
}

// The rival's claim takes one sequence, so the deposed leader's second batch, had
// it been sent behind the first, would expect just what the log ends with.
func TestADeposedLeaderNeverMatchesAgain(t *testing.T) {
	a, b := pair(t)
	old := takeOver(t, a)
	check(t, put(a, "kept", "x"))
	arrived := old.Now()
	current := takeOver(t, b)

	for _, name := range []string{"first", "second", "third"} {
		if err := put(a, name, "x"); !errors.Is(err, ErrDeposed) {
			t.Errorf("the %s write: %v", name, err)
		}
	}
	if old.Confirm(arrived) || !current.Confirm(current.Now()) {
		t.Error("the wrong leader was confirmed")
	}
	wantNames(t, a, "kept")
	wantNames(t, b, "kept")
}

func TestAReadAloneFindsOutThatTheTermIsOver(t *testing.T) {
	a, b := pair(t)
	old := takeOver(t, a)
	takeOver(t, b)
	if old.Confirm(old.Now()) {
		t.Error("a deposed leader was confirmed")
	}
}

func TestOnlyWholeBatchesApply(t *testing.T) {
	a, b := pair(t)
	term := takeOver(t, a)
	check(t, put(a, "deleted", "x"))
	check(t, term.append(batches, func(next *record) {
		next.part = part{Base: next.Position, More: true, data: []byte("the leader fell here")}
	}))
	takeOver(t, b)
	check(t, put(b, "large", strings.Repeat("x", 20_000)))
	check(t, put(b, "deleted", ""))
	takeOver(t, a)
	wantNames(t, a, "large")
}

func TestABatchWhoseAnswerWasLostIsLearntFromTheLog(t *testing.T) {
	a, _ := pair(t)
	a.Store.WriteThrough(deaf{takeOver(t, a)})
	if put(a, "landed", "x") == nil {
		t.Error("the write was acknowledged")
	}
	wantNames(t, a, "")
	takeOver(t, a)
	wantNames(t, a, "landed")
}

type deaf struct{ *Term }

func (d deaf) Append(diff []byte) (store.Place, error) {
	_, err := d.Term.Append(diff)
	return store.Place{}, errors.Join(err, nats.ErrTimeout)
}

func TestAStreamIsGoneOnlyIfItStaysMissing(t *testing.T) {
	a, _ := pair(t)
	there := a.stream.handle
	miss := func() error {
		a.stream.handle = unknown{there}
		defer func() { a.stream.handle = there }()
		_, _, err := a.look(t.Context())
		return err
	}
	for range 2 {
		takeOver(t, a)
		for i := 1; i < goneAfter; i++ {
			if err := miss(); err == nil || refused(err) {
				t.Fatalf("miss %d: %v", i, err)
			}
		}
	}
	if err := miss(); !refused(err) {
		t.Errorf("the last miss: %v", err)
	}
}

// unknown answers as a NATS node does that has yet to learn of a new stream.
type unknown struct{ jetstream.Stream }

func (unknown) GetLastMsgForSubject(context.Context, string) (*jetstream.RawStreamMsg, error) {
	return nil, jetstream.ErrStreamNotFound
}

func TestOnlyALeaderWritesAndOnlyWhatChanges(t *testing.T) {
	a, _ := pair(t)
	if put(a, "alone", "x") == nil {
		t.Error("a standby's file took a write")
	}
	term := takeOver(t, a)
	arrived := term.Now()
	check(t, a.Store.Write(func(*store.Tx) error { return nil }))
	check(t, put(a, "one", "x"))
	if !term.Confirm(arrived) || term.Now() != arrived+1 {
		t.Errorf("an idle tick, a write and its confirmation took %d appends", term.Now()-arrived)
	}
}
