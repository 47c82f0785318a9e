package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestWhatAKillLeftIsRemovedByTheNextCommand(t *testing.T) {
	backup := filled(t, 3)
	for name, command := range map[string]func(t *testing.T, path string){
		"open":    func(t *testing.T, path string) { check(t, open(t, path, "").Close()) },
		"compact": func(t *testing.T, path string) { _, _, err := Compact(path); check(t, err) },
		"restore": func(t *testing.T, path string) { _, err := Restore(backup, path, path+".old", false); check(t, err) },
		"backup": func(t *testing.T, path string) {
			check(t, os.Remove(path))
			_, err := Save(path, func(w io.Writer) error { return CopyClosed(backup, w) })
			check(t, err)
		},
	} {
		path := filled(t, 3)
		dir := filepath.Dir(path)
		for _, left := range []string{"board.db.chilpan-1.partial", "monday.db.chilpan-2.partial", "board.db.3.partial", "film.1080.partial"} {
			check(t, os.WriteFile(filepath.Join(dir, left), []byte("x"), 0o600))
		}
		command(t, path)
		if left, _ := filepath.Glob(filepath.Join(dir, "*.partial")); len(left) != 1 || filepath.Base(left[0]) != "film.1080.partial" {
			t.Errorf("%s left %q, and should leave only another program's file", name, left)
		}
	}
}

func TestABackupUnderWayKeepsItsTemporaryFile(t *testing.T) {
	path := filled(t, 3)
	_, err := Save(path+".backup", func(w io.Writer) error {
		if _, _, err := Compact(path); err != nil {
			return err
		}
		return CopyClosed(path, w)
	})
	check(t, err)
}

func TestARestoreKeepsRevocationsAndRevivesOnlyIfTold(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	session := protocol.Session{ID: "s", Expires: time.Now().Add(time.Hour)}
	s := open(t, path, "")
	check(t, s.Write(func(tx *Tx) error {
		tx.PutToken("1", bb.Token{Name: "kept"})
		tx.PutToken("2", bb.Token{Name: "leaked"})
		return nil
	}))
	_, err := Save(backup, s.CopyTo)
	check(t, err)
	check(t, s.Write(func(tx *Tx) error {
		tx.DeleteToken("leaked")
		tx.SignOut(session, time.Now())
		tx.Erase(Removal{})
		return nil
	}))
	check(t, s.Close())

	_, err = Restore(backup, newPath(t), "", false)
	wantError(t, err, "tokens that may have been revoked since (kept, leaked)", "--revive")
	_, err = Restore(backup, path, path+".old", false)
	wantError(t, err, "erased since (erasures: 1). Nothing was changed")
	if report, err := Restore(backup, newPath(t), "", true); err != nil || !slices.Equal(report.UncheckedTokens, []string{"kept", "leaked"}) {
		t.Errorf("into an empty folder: %+v, %v", report, err)
	}
	if report, err := Restore(backup, path, path+".old", true); err != nil || report.UncheckedTokens != nil || report.UndoneErasures != 1 {
		t.Errorf("over the later file: %+v, %v", report, err)
	}
	s = open(t, path, "")
	defer s.Close()
	check(t, s.Read(func(tx *Tx) error {
		if valid := slices.Collect(tx.Tokens()); len(valid) != 1 || valid[0].Name != "kept" || !tx.SignedOut(session) {
			t.Errorf("the tokens are %v, and the session has ended: %v", valid, tx.SignedOut(session))
		}
		return nil
	}))
}

func TestABackupThatIsMovedIntoPlaceCountsAsRestored(t *testing.T) {
	board, backup := filled(t, 3), newPath(t)
	_, err := Save(backup, func(w io.Writer) error { return CopyClosed(board, w) })
	check(t, err)
	s := open(t, backup, "")
	defer s.Close()
	check(t, s.Read(func(tx *Tx) error {
		if tx.Restored() != 3 {
			t.Errorf("its runs up to %s would ask before they act, not those up to e3", tx.Restored())
		}
		return nil
	}))
}

func TestABackupHasNothingOfAnUnfinishedErasure(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	s := withNotes(t, path, strings.Repeat("secret", 100))
	check(t, s.Write(func(tx *Tx) error {
		tx.Erase(Removal{Entries: map[bb.EntryID]bool{1: true}, Changes: map[uint64]bool{1: true}})
		return nil
	}))
	check(t, s.Close())
	_, err := Save(backup, func(w io.Writer) error { return CopyClosed(path, w) })
	check(t, err)
	for file, want := range map[string]bool{path: true, backup: false} {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("secret")) != want {
			t.Errorf("whether %s has the text: want %v", file, want)
		}
	}
}
