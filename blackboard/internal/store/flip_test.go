// The race detector checks pointers, and ends the process when bbolt makes one from a damaged page.

//go:build !race

package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

var flips = flag.Int("flips", 300, "how many bits TestAFlippedBitIsFoundOrHarmless flips")

func TestAFlippedBitIsFoundOrHarmless(t *testing.T) {
	sound, whole := newPath(t), storedBoard(t, 2) // a new file would have its pages in another order each time
	check(t, os.WriteFile(sound, whole, 0o600))
	// read finds each record by its id, and through an index in both directions.
	read := func(path string) (all string, err error) {
		db, err := openReadOnly(path)
		if err != nil {
			return "", err
		}
		defer db.Close()
		err = db.view(func(tx *Tx) error {
			for id := range bb.EntryID(30) {
				e, _ := tx.Entry(id)
				r, _ := tx.Run(id)
				both, _ := json.Marshal([]any{e, r})
				all += string(both)
			}
			lists, _ := json.Marshal([]any{slices.Collect(tx.Entries("b", 0, 0)), slices.Collect(tx.RunsBefore("b", "", 1000)), slices.Collect(tx.Changes("b", 7)), tx.Seq()})
			all += string(lists)
			return nil
		})
		return all, err
	}
	want, err := read(sound)
	check(t, err)

	random, path, found := rand.New(rand.NewPCG(7, 7)), newPath(t), 0
	for range *flips {
		file, at := bytes.Clone(whole), random.IntN(len(whole))
		for whole[at] == 0 && random.IntN(20) > 0 { // much of a page is unused
			at = random.IntN(len(whole))
		}
		bit := random.IntN(8)
		file[at] ^= 1 << bit
		check(t, os.WriteFile(path, file, 0o600))
		got, reading := read(path)
		report, err := Verify(path)
		passed := err == nil && len(report.Problems) == 0
		if !passed {
			found++
		}
		if got != want && (passed || reading == nil) {
			t.Errorf("with bit %d of byte %d flipped (%d in its page), reading gave another board and %v, and verify %q", bit, at, at%os.Getpagesize(), reading, report.Problems)
		}
	}
	if found < *flips/2 {
		t.Errorf("only %d flips were found, so they are not where the data is", found)
	}
}

func TestEveryFlipInAPagesLayoutIsFound(t *testing.T) {
	sound := filled(t, 20)
	whole, err := os.ReadFile(sound)
	check(t, err)
	var branch int
	check(t, edit(sound, func(tx *Tx) { branch = int(tx.table(entries).bucket.Root()) * os.Getpagesize() }))
	leaf := int(binary.NativeEndian.Uint64(whole[branch+pageHeaderBytes+8:])) * os.Getpagesize()
	for what, at := range map[string]int{"a branch's count": branch + 10, "a key's length": branch + 22, "a link": branch + 25, "a leaf's count": leaf + 10} {
		for bit := range 8 {
			path := newPath(t)
			check(t, os.WriteFile(path, whole, 0o600))
			alter(t, path, func(file []byte) []byte { file[at] ^= 1 << bit; return file })
			if _, err := Open(path, "", nil); !errors.Is(err, errDamaged) {
				t.Errorf("bit %d of %s: %v", bit, what, err)
			}
		}
	}
}

func TestEveryFlipInASmallTablesLayoutIsFound(t *testing.T) {
	whole := storedBoard(t, 2)
	kind := bytes.LastIndex(whole, []byte(scopeRuns)) + len(scopeRuns) + 16 + 8 // past its root and sum, and its page's id
	for bit := range 24 {                                                       // the kind, and the count's first byte
		path, file := newPath(t), bytes.Clone(whole)
		file[kind+bit/8] ^= 1 << (bit % 8)
		check(t, os.WriteFile(path, file, 0o600))
		if _, err := Verify(path); !errors.Is(err, errDamaged) {
			t.Errorf("bit %d: %v", bit, err)
		}
	}
}

// A write would go to a page that holds records.
func TestAFreeListThatNamesAPageInUseIsFound(t *testing.T) {
	sound := filled(t, 20)
	db, err := openReadOnly(sound)
	check(t, err)
	var commit int
	var used uint64
	check(t, db.view(func(tx *Tx) error { commit, used = tx.bolt.ID(), uint64(tx.table(entries).bucket.Root()); return nil }))
	check(t, db.Close())
	whole, err := os.ReadFile(sound)
	check(t, err)
	order := binary.NativeEndian
	own := order.Uint64(whole[commit%2*os.Getpagesize()+pageHeaderBytes+metaFreeListAt:])
	list := int(own)*os.Getpagesize() + pageHeaderBytes
	for what, id := range map[string]uint64{"records": used, "itself": own, "a header": 1, "a free page twice": order.Uint64(whole[list+8:]), "no page": 1 << 30} {
		path, file := newPath(t), bytes.Clone(whole)
		order.PutUint64(file[list:], id)
		check(t, os.WriteFile(path, file, 0o600))
		_, err := Open(path, "", nil)
		t.Run(what, func(t *testing.T) { wantError(t, err, "its list of free pages is wrong", "coordinator restore") })
	}
}
