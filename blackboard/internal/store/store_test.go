package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "board.db") }

func open(t *testing.T, path, space string) *Store {
	t.Helper()
	s, err := Open(path, space, func([]bb.Change) {})
	check(t, err)
	return s
}

func add(tx *Tx, text string) bb.EntryID {
	e := bb.Entry{ID: tx.NextEntryID(), Board: "b", Kind: "note", Key: text, Text: text, Pinned: true}
	tx.AddEntry(&e)
	return e.ID
}

func texts(t *testing.T, s *Store) (all []string) {
	check(t, s.Read(func(tx *Tx) error {
		for e := range tx.Entries("b", 0, 0) {
			all = append(all, e.ID.String()+" "+e.Text)
		}
		return nil
	}))
	return all
}

func TestReopeningKeepsRecordsCountersAndSpace(t *testing.T) {
	path := newPath(t)
	s := open(t, path, "blue")
	check(t, s.Write(func(tx *Tx) error { add(tx, "before"); return nil }))
	if _, err := Open(path, "", nil); !errors.Is(err, bb.ErrLocked) {
		t.Errorf("a second Open: %v", err)
	}
	check(t, s.Close())
	if s.Write(func(*Tx) error { return nil }) == nil {
		t.Error("a closed store took a write")
	}

	s = open(t, path, "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error { add(tx, "after"); return nil }))
	if got := texts(t, s); !slices.Equal(got, []string{"e1 before", "e2 after"}) || s.Space() != "blue" {
		t.Errorf("space %s holds %q", s.Space(), got)
	}
}

func TestAFileThatIsNotOursIsRefusedUntouched(t *testing.T) {
	put := func(t *testing.T, path string, o *bolt.Options, bucket, key, value string) {
		db, err := bolt.Open(path, 0o600, o)
		check(t, err)
		check(t, db.Update(func(tx *bolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists([]byte(bucket))
			check(t, err)
			return b.Put([]byte(key), []byte(value))
		}))
		check(t, db.Close())
	}
	const foreign = "is not a Chilpan board file"
	for _, c := range []struct {
		name, want string
		make       func(t *testing.T, path string)
	}{
		{"newer format", "has format 3, and this version reads up to format 2; upgrade", func(t *testing.T, path string) {
			check(t, open(t, path, "").Close())
			put(t, path, nil, "meta", "format", "3")
		}},
		{"another space", "holds space blue, not main", func(t *testing.T, path string) { check(t, open(t, path, "blue").Close()) }},
		{"another program's", foreign, func(t *testing.T, path string) { put(t, path, nil, "users", "a", "b") }},
		{"with a meta bucket", foreign, func(t *testing.T, path string) { put(t, path, nil, "meta", "a", "b") }},
		{"with no stored freelist", foreign, func(t *testing.T, path string) {
			put(t, path, &bolt.Options{NoFreelistSync: true}, "users", "a", "b")
		}},
		{"text", foreign, func(t *testing.T, path string) {
			check(t, os.WriteFile(path, bytes.Repeat([]byte("notes\n"), 5000), 0o600))
		}},
		{"a few bytes", foreign, func(t *testing.T, path string) { check(t, os.WriteFile(path, []byte("notes"), 0o600)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := newPath(t)
			c.make(t, path)
			before, err := os.ReadFile(path)
			check(t, err)
			for range 2 { // a lock left behind would change the second answer
				if _, err := Open(path, "main", nil); err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestADamagedRecordFailsTheRequest(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error { tx.put(entries, idKey(add(tx, "x")), []byte("{")); return nil }))
	if err := s.Read(func(tx *Tx) error { tx.Entry(1); return nil }); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestEntriesThatComeOneAtATimeFillTheirPages(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	for range 30 {
		check(t, s.Write(func(tx *Tx) error {
			tx.AddEntry(&bb.Entry{ID: tx.NextEntryID(), Text: strings.Repeat("x", os.Getpagesize()/4)})
			return nil
		}))
	}
	check(t, s.Read(func(tx *Tx) error {
		if pages, n := tx.table(entries).bucket.Stats().LeafPageN, length(tx.Entries("", 0, 0)); pages > 11 || n != 30 {
			t.Errorf("%d entries take %d pages, of which each has room for three", n, pages)
		}
		return nil
	}))
}
