package store

import (
	"testing"
	"time"

	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestASignOutIsKeptUntilItsSessionExpires(t *testing.T) {
	path, now := newPath(t), time.Unix(1e9, 0)
	short, long := protocol.Session{ID: "short", Expires: now.Add(time.Hour)}, protocol.Session{ID: "long", Expires: now.Add(3 * time.Hour)}
	s := open(t, path, "")
	check(t, s.Write(func(tx *Tx) error { tx.SignOut(short, now); tx.SignOut(long, now); return nil }))
	check(t, s.Close())
	report, err := Verify(path)
	if check(t, err); len(report.Problems) > 0 {
		t.Error(report.Problems)
	}

	s = open(t, path, "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error {
		if !tx.SignedOut(short) || length(tx.Tokens()) != 0 {
			t.Error("a sign-out was lost, or passes for a token")
		}
		tx.SignOut(protocol.Session{ID: "third", Expires: long.Expires}, now.Add(2*time.Hour))
		if tx.SignedOut(short) || !tx.SignedOut(long) {
			t.Error("not only the expired session was forgotten")
		}
		return nil
	}))
}
