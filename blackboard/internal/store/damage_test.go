package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, without %q", err, part)
		}
	}
}

func alter(t *testing.T, path string, change func(file []byte) []byte) {
	t.Helper()
	file, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(file), 0o600))
}

// withNotes opens a new board, and writes each text in a commit of its own.
func withNotes(t *testing.T, path string, notes ...string) *Store {
	s := open(t, path, "")
	for i, text := range notes {
		check(t, s.Write(func(tx *Tx) error { add(tx, text); tx.PutBoard(bb.Board{Name: "b", Entries: i + 1}); return nil }))
	}
	return s
}

func TestAnEmptyFileIsNoNewBoard(t *testing.T) {
	backup, path := filled(t, 3), newPath(t)
	check(t, os.WriteFile(path, nil, 0o600))
	_, err := Open(path, "", nil)
	wantError(t, err, "cut to zero bytes", "coordinator restore")
	if report, err := Restore(backup, path, path+".old", false); err != nil || report.Runs != 3 {
		t.Errorf("the way back: %+v, %v", report, err)
	}
}

func TestADamagedHeaderIsRefusedAndCanBeSalvaged(t *testing.T) {
	var kept []int
	for page := range 2 {
		path := newPath(t)
		check(t, withNotes(t, path, "first", "last").Close())
		alter(t, path, func(file []byte) []byte { file[page*os.Getpagesize()+16+40] ^= 1; return file })
		_, err := Open(path, "", nil)
		wantError(t, err, "its last write may be lost", "coordinator restore --salvage")
		_, err = Verify(path)
		wantError(t, err, "one of its two headers")
		wantError(t, CopyClosed(path, io.Discard), "one of its two headers")

		_, err = Restore("", path, path+".old", false)
		check(t, err)
		s := open(t, path, "")
		kept = append(kept, len(texts(t, s)))
		check(t, s.Close())
	}
	if slices.Sort(kept); !slices.Equal(kept, []int{1, 2}) {
		t.Errorf("the salvaged files have %v entries; want all but the last write in one, and all in the other", kept)
	}
}

// A copy's headers do not lie on the pages that their commits would have written.
func TestARestoredFileWithADamagedHeaderCanBeSalvaged(t *testing.T) {
	for _, notes := range [][]string{{"an even"}, {"and an odd", "commit"}} {
		backup := newPath(t)
		check(t, withNotes(t, backup, notes...).Close())
		for page := range 2 {
			path := newPath(t)
			_, err := Restore(backup, path, "", false)
			check(t, err)
			alter(t, path, func(file []byte) []byte { file[page*os.Getpagesize()+16+40] ^= 1; return file })
			_, err = Open(path, "", nil)
			wantError(t, err, "coordinator restore --salvage")
			_, err = Restore("", path, path+".old", false)
			check(t, err)
		}
	}
}

func TestAnAlteredTextIsNeverServed(t *testing.T) {
	path := newPath(t)
	check(t, withNotes(t, path, "Pay 100 euros.", "other").Close())
	alter(t, path, func(file []byte) []byte { return bytes.ReplaceAll(file, []byte("\x0ePay 100"), []byte("\x0ePay 900")) }) // after its length
	const want = "record 1 of entries does not match its checksum"
	if report, err := Verify(path); err != nil || !slices.Equal(report.Problems, []string{want}) {
		t.Errorf("verify: %q, %v", report.Problems, err)
	}
	s := open(t, path, "")
	defer s.Close()
	for range 2 { // and the copy that ends an erasure does not make it sound
		wantError(t, s.Read(func(tx *Tx) error { tx.Entry(1); return nil }), want, "coordinator restore")
		check(t, s.Read(func(tx *Tx) error { tx.Entry(2); return nil }))
		_, err := s.Snapshot(io.Discard)
		wantError(t, err, want)
		_, err = Save(newPath(t), s.CopyTo)
		wantError(t, err, want)
		check(t, s.Rewrite(1))
	}
}

func TestVerifyNoticesARowThatIsGone(t *testing.T) {
	path := filled(t, 30)
	check(t, edit(path, func(tx *Tx) { check(t, tx.table(changes).bucket.Delete(key().id(2))) }))
	if report, err := Verify(path); err != nil || !slices.Equal(report.Problems, []string{"table changes has lost rows, or has old ones back"}) {
		t.Errorf("%q, %v", report.Problems, err)
	}
	s := open(t, path, "")
	defer s.Close()
	wantError(t, s.Read(func(tx *Tx) error { length(tx.Changes("b", 0)); return nil }), "record 2 of changes is missing")
}

func TestAStoreThatHasLostItsFileAcknowledgesNothing(t *testing.T) {
	other, err := os.ReadFile(filled(t, 300))
	check(t, err)
	moveOver := func(path string) error {
		return errors.Join(os.WriteFile(path+".new", other, 0o600), os.Rename(path+".new", path))
	}
	write := func(s *Store) error { return s.Write(func(tx *Tx) error { add(tx, "late"); return nil }) }
	for name, c := range map[string]struct {
		harm  func(path string) error
		next  func(*Store) error
		saved bool
	}{
		"moved over":           {moveOver, write, true},
		"moved over, erasing":  {moveOver, func(s *Store) error { return s.Rewrite(1) }, true},
		"moved over, standby":  {moveOver, func(s *Store) error { return s.Apply(Place{}, strings.NewReader("")) }, true},
		"deleted":              {os.Remove, write, true},
		"moved in mid-request": {nil, nil, true},
		"copied over":          {func(path string) error { return os.WriteFile(path, other, 0o600) }, write, false},
		"emptied":              {func(path string) error { return os.Truncate(path, 0) }, write, false},
		"emptied, reading":     {func(path string) error { return os.Truncate(path, 0) }, func(s *Store) error { return s.Read(func(*Tx) error { return nil }) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			s := withNotes(t, path, "a", "b", "c")
			if c.harm == nil {
				c.next = func(s *Store) error {
					return s.Write(func(tx *Tx) error { tx.Advance(); tx.next("prunes"); return moveOver(path) })
				}
			} else {
				check(t, c.harm(path))
				if _, err := Open(path, "", nil); !errors.Is(err, bb.ErrLocked) {
					t.Errorf("a second store, before the first has noticed: %v", err)
				}
			}
			for _, err := range []error{c.next(s), write(s), s.Read(func(*Tx) error { return nil }), s.Close()} {
				wantError(t, err, "while a coordinator had it open", "coordinator restore --set-aside")
			}
			<-s.Lost()
			_, err := Open(path, "", nil)
			wantError(t, err, s.Err().Error(), "delete "+path+".lock")
			_, err = Save(newPath(t), func(w io.Writer) error { return CopyClosed(path, w) })
			wantError(t, err, s.Err().Error())
			if now, _ := os.ReadFile(path); len(now) > 0 && !bytes.Equal(now, other) {
				t.Error("the file that took its place was changed")
			}
			if copies, _ := filepath.Glob(path + ".displaced-*"); c.saved != (len(copies) == 1) {
				t.Errorf("it saved %q: %v", copies, s.Err())
			} else if c.saved {
				wantError(t, s.Err(), copies[0])
				if report, err := Restore(copies[0], path, path+".old", false); err != nil || report.Entries != 3 || !report.UncheckedErasures {
					t.Errorf("the way back: %+v, %v", report, err)
				}
				check(t, open(t, path, "").Close())
			}
		})
	}
}

func TestItsOwnBackupCopiedOverTheFileIsNoticed(t *testing.T) {
	for writes := range 3 {
		path, backup := newPath(t), newPath(t)
		s := withNotes(t, path, "a", "b", "c")
		_, err := Save(backup, s.CopyTo)
		check(t, err)
		for i := range writes {
			check(t, s.Write(func(tx *Tx) error { tx.PutToken(fmt.Sprint(i), bb.Token{Name: "t"}); return nil }))
		}
		file, err := os.ReadFile(backup)
		check(t, err)
		alter(t, path, func(was []byte) []byte { copy(was, file); return was })
		wantError(t, s.Close(), "wrote over")
	}
}

func TestAFileMovedOverALinkToTheBoardIsNoticed(t *testing.T) {
	path := newPath(t)
	check(t, os.Symlink(filled(t, 3), path))
	s := open(t, path, "")
	check(t, os.Rename(filled(t, 1), path))
	wantError(t, s.Write(func(tx *Tx) error { add(tx, "late"); return nil }), "was moved, replaced or deleted")
	wantError(t, s.Close(), "was moved, replaced or deleted")
}

func TestADamagedHeaderMayHideARevocation(t *testing.T) {
	path := newPath(t)
	s := open(t, path, "")
	check(t, s.Write(func(tx *Tx) error { tx.PutToken("1", bb.Token{Name: "app"}); return nil }))
	check(t, s.Write(func(tx *Tx) error { tx.DeleteToken("app"); return nil }))
	newest := s.db.committed.commit % 2
	check(t, s.Close())
	alter(t, path, func(file []byte) []byte { file[newest*os.Getpagesize()+64] ^= 1; return file })
	_, err := Restore("", path, path+".old", false)
	wantError(t, err, "may have been revoked since (app)")
}
