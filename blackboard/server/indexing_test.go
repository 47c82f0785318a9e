package server_test

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
)

// folderHasTerm looks for a word as an index keeps it, which is as a hash.
func (f *fixture) folderHasTerm(word string) (found bool) {
	hash := fnv.New64a()
	hash.Write([]byte("\x00" + word))
	term := binary.NativeEndian.AppendUint64(nil, hash.Sum64())
	check(f.t, filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // it may be a folder, or have just been replaced
		found = found || bytes.Contains(data, term)
		return nil
	}))
	return found
}

func TestAStoredIndexIsLeftAtCloseAndGoesWithAnErasure(t *testing.T) {
	f := newFixture(t)
	f.importMany(300, "walnut ")
	secret := f.post(bb.Entry{Text: "zanzibar"})
	if f.restart(); !f.folderHasTerm("zanzibar") {
		t.Fatal("the coordinator stored no index")
	}
	wantTexts(t, "hits", found(collect(t, f.Hits(f.ctx, bb.Query{Board: "b", Text: "zanzibar"}))), "zanzibar")

	_, err := f.Erase(f.ctx, byID(secret.ID))
	if check(t, err); f.folderHasTerm("zanzibar") {
		t.Error("the index has the erased word")
	}
	if f.restart(); f.folderHasTerm("zanzibar") || !f.folderHasTerm("walnut") {
		t.Error("the index was not built again from what is left")
	}
}

func TestARestoreRemovesTheStoredIndex(t *testing.T) {
	f := newFixture(t)
	f.importMany(300, "walnut ")
	backup := filepath.Join(t.TempDir(), "backup.db")
	_, err := server.Backup(f.ctx, f.Client.Client, backup)
	check(t, err)
	if check(t, f.server.Close()); !f.folderHasTerm("walnut") {
		t.Fatal("the coordinator stored no index")
	}
	_, err = server.Restore(backup, f.dir, filepath.Join(f.dir, "aside.db"))
	if check(t, err); f.folderHasTerm("walnut") {
		t.Error("the index is still there")
	}
}
