package server_test

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a coordinator with its embedded NATS server, and a client of it.
type fixture struct {
	protocol.Client
	t      *testing.T
	ctx    context.Context
	dir    string
	server *server.Server
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
	f.server = start(t, server.Options{Dir: f.dir})
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	return f
}

// bounded turns a wait that would never end into a failure.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func start(t *testing.T, o server.Options) *server.Server {
	t.Helper()
	s, err := server.Start(t.Context(), o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func connect(t *testing.T, o bb.Options) *bb.Client {
	t.Helper()
	c, err := bb.NewClient(o)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func (f *fixture) restart() {
	check(f.t, f.server.Close())
	f.server = start(f.t, server.Options{Dir: f.dir})
}

// post writes a note to board b, unless e says otherwise.
func (f *fixture) post(e bb.Entry) bb.Entry {
	f.t.Helper()
	if e.Board == "" {
		e.Board = "b"
	}
	if e.Kind == "" {
		e.Kind = "note"
	}
	e.Text = cmp.Or(e.Text, "Noted.")
	e, err := f.Post(f.ctx, bb.Write{Entry: e})
	check(f.t, err)
	return e
}

func note(text string) bb.Write {
	return bb.Write{Entry: bb.Entry{Board: "b", Kind: "note", Text: text}}
}

func team(roles ...bb.Role) bb.Rules { return bb.Rules{Team: "team", Result: "answer", Roles: roles} }

func role(name, when, writes string, gather ...string) bb.Role {
	return bb.Role{Name: name, When: []string{when}, Writes: writes, Gather: gather}
}

func (f *fixture) begin(rules bb.Rules, goal bb.Entry) bb.Run {
	f.t.Helper()
	goal.Board, goal.Kind, goal.Text = "b", bb.KindGoal, cmp.Or(goal.Text, "Go.")
	run, err := f.Start(f.ctx, rules, goal)
	check(f.t, err)
	return run
}

func (f *fixture) lease(role string) protocol.Lease {
	f.t.Helper()
	lease, err := f.Lease(f.ctx, bb.Agent{ID: "agent", Team: "team", Roles: []string{role}})
	check(f.t, err)
	return lease
}

func (f *fixture) finish(lease protocol.Lease, outputs ...bb.Entry) {
	f.t.Helper()
	var o protocol.Outcome
	for _, e := range outputs {
		o.Entries = append(o.Entries, bb.Write{Entry: e})
	}
	check(f.t, f.Finish(f.ctx, lease.Fence, o))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError accepts any code if code is nil.
func wantError(t *testing.T, err error, code error, text string) {
	t.Helper()
	if err == nil || code != nil && !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %v with %q", err, code, text)
	}
}

func collect[T any](t *testing.T, seq iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range seq {
		check(t, err)
		all = append(all, item)
	}
	return all
}

func wantTexts(t *testing.T, what string, entries []bb.Entry, want ...string) {
	t.Helper()
	var got []string
	for _, e := range entries {
		got = append(got, e.Text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// found returns the entries of hits, oldest first.
func found(hits []bb.Hit) (entries []bb.Entry) {
	for _, hit := range hits {
		entries = append(entries, hit.Entry)
	}
	slices.SortFunc(entries, func(a, b bb.Entry) int { return int(a.ID) - int(b.ID) })
	return entries
}
