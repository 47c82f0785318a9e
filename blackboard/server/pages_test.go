package server_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/blackboard/server"
)

func TestServingALargeFileFindsALeafThatHidesRows(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "board.db")
	file, err := store.Open(path, "", func([]bb.Change) {})
	check(t, err)
	check(t, file.Write(func(tx *store.Tx) error {
		for range 20 {
			tx.AddEntry(&bb.Entry{ID: tx.NextEntryID(), Board: "b", Text: strings.Repeat("x", 1<<20)})
		}
		return nil
	}))
	check(t, file.Close())

	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	check(t, err)
	var root int
	check(t, db.View(func(tx *bolt.Tx) error { root = int(tx.Bucket([]byte("entries")).Root()); return nil }))
	check(t, db.Close())
	data, err := os.ReadFile(path)
	check(t, err)
	secondLeaf := int(binary.NativeEndian.Uint64(data[root*os.Getpagesize()+16+16+8:]))
	count := data[secondLeaf*os.Getpagesize()+10:]
	binary.NativeEndian.PutUint16(count, binary.NativeEndian.Uint16(count)-1)
	check(t, os.WriteFile(path, data, 0o600))

	s, err := server.Start(t.Context(), server.Options{Dir: dir})
	check(t, err)
	found := <-s.Failed()
	_ = s.Close() // it fails in the same way
	_, again := server.Start(t.Context(), server.Options{Dir: dir})
	for _, err := range []error{found, again} {
		if err == nil || !strings.Contains(err.Error(), "the layout of page") || !strings.Contains(err.Error(), "coordinator restore") {
			t.Errorf("got %v", err)
		}
	}
}
