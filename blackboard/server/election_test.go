package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func join(t *testing.T, dir string) *server.Member {
	m, err := server.Join(server.Options{Dir: dir})
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

func TestMembersCarryOnWhenTheCoordinatorClosesFirst(t *testing.T) {
	const members, each = 4, 10
	ctx, dir := bounded(t), t.TempDir()
	first := join(t, dir)
	_, err := first.Post(ctx, note("first"))
	check(t, err)

	// Each leaves as soon as it is done, so the file changes hands under the rest.
	var all, busy sync.WaitGroup
	for i := range members {
		m := join(t, dir)
		busy.Add(1)
		all.Go(func() {
			for n := range each * (i + 1) {
				if _, err := m.Post(ctx, note(fmt.Sprint(i, "/", n))); err != nil {
					t.Error(err)
				}
				if n == 0 {
					busy.Done()
				}
			}
			if err := m.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	busy.Wait()
	check(t, first.Close())
	all.Wait()

	seen := map[string]bool{}
	for _, e := range collect(t, join(t, dir).Entries(ctx, bb.Filter{})) {
		if seen[e.Text] {
			t.Errorf("%s landed twice", e.Text)
		}
		seen[e.Text] = true
	}
	if want := 1 + each*members*(members+1)/2; len(seen) != want {
		t.Errorf("%d writes landed, want %d", len(seen), want)
	}
}

func TestStartTakesOverFromAMemberButNotFromStart(t *testing.T) {
	ctx, dir := bounded(t), t.TempDir()
	m := join(t, dir)
	post := func(text string, wantTemporary bool) {
		t.Helper()
		_, err := m.Post(ctx, note(text))
		check(t, err)
		if address, err := wire.ReadAddress(dir); err != nil || address.Temporary != wantTemporary {
			t.Errorf("%s: temporary is %t, %v", text, address.Temporary, err)
		}
	}
	post("alone", true)
	s := start(t, server.Options{Dir: dir})
	post("taken over", false)
	_, err := server.Start(t.Context(), server.Options{Dir: dir})
	wantError(t, err, bb.ErrLocked, fmt.Sprintf("process %d", os.Getpid()))
	post("still served", false)
	check(t, s.Close())
	post("alone again", true)
	wantTexts(t, "the board", collect(t, m.Entries(ctx, bb.Filter{})), "alone", "taken over", "still served", "alone again")
}

func TestAnAddressThatACrashCutShortMeansNoCoordinator(t *testing.T) {
	ctx, dir := bounded(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "coordinator.json"), nil, 0o600))
	_, err := connect(t, bb.Options{Dir: dir, Patience: time.Nanosecond}).Seq(ctx)
	wantError(t, err, bb.ErrUnavailable, "coordinator serve")
	_, err = join(t, dir).Seq(ctx)
	check(t, err)
}

func TestAFolderKeepsItsSpace(t *testing.T) {
	ctx, dir := bounded(t), t.TempDir()
	s := start(t, server.Options{Dir: dir, Space: "blue"})
	_, err := connect(t, bb.Options{Dir: dir, Space: "red"}).Seq(ctx)
	wantError(t, err, bb.ErrInvalid, "holds space blue, not red")
	check(t, s.Close())
	_, err = server.Start(t.Context(), server.Options{Dir: dir, Space: "red"})
	wantError(t, err, bb.ErrInvalid, "holds space blue, not red")
}
