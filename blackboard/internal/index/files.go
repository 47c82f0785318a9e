package index

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// folderName is beside the board file, and has a folder for each stored index. That has the index's segments, and a
// manifest that is named by its hash. A [store.IndexStamp] in the board file names the manifest. So the stamp's write
// is what makes a new index take effect, and no file is trusted that the board does not lead to.
const folderName = "search-index"

// version must rise whenever an entry would give another [search.Doc], or stored indexes will keep the old ones.
const version = 1

type manifest struct {
	Version int
	Index   search.Manifest
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func manifestFile(stamp store.IndexStamp) string { return stamp.Manifest + ".json" }

// folderOf names the folder by a hash, since a file system may confuse two names that are spelt alike.
func (c *Cache) folderOf(board string) string {
	return filepath.Join(c.Dir, folderName, hashOf([]byte(board))[:32])
}

// stored returns a board's stamp, and its manifest if that is whole and of use.
func (c *Cache) stored(tx *store.Tx, board string) (stamp store.IndexStamp, m manifest, ok bool) {
	if stamp = tx.IndexStamp(board); c.Dir == "" || stamp.Manifest == "" || stamp.Erasures != tx.Erasures() {
		return stamp, m, false
	}
	data, err := os.ReadFile(filepath.Join(c.folderOf(board), manifestFile(stamp)))
	return stamp, m, err == nil && hashOf(data) == stamp.Manifest && json.Unmarshal(data, &m) == nil && m.Version == version && m.Index.Usable()
}

// open starts an index that has yet to be built from the stored one, if it can. After one damage it tries
// again, since the files that the last index had may only have been replaced by newer ones.
func (c *Cache) open(tx *store.Tx, x *index) {
	if x.state.seq != 0 || x.damages > 1 {
		return
	}
	if stamp, m, ok := c.stored(tx, x.board); ok {
		if docs, err := search.Open(c.folderOf(x.board), m.Index); err == nil {
			x.change(func() { x.docs, x.state = docs, state{stamp.Seq, stamp.Prunes, stamp.Erasures} })
			x.size.Store(int64(docs.Len()))
		}
	}
}

// save stores a snapshot of a board's index, unless there has been an erasure since. One that
// commits after that check waits in [Cache.RemoveFiles], and then removes what this wrote.
func (c *Cache) save(file *store.Store, board string, of state, write func(dir string) (search.Manifest, error)) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	overtaken := false
	if err := file.Read(func(tx *store.Tx) error { overtaken = tx.Erasures() != of.erasures; return nil }); err != nil || overtaken {
		return err
	}
	folder := c.folderOf(board)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	segments, err := write(folder)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(manifest{version, segments}) // plain fields always marshal
	stamp := store.IndexStamp{Board: board, Manifest: hashOf(data), Seq: of.seq, Prunes: of.prunes, Erasures: of.erasures}
	if err := os.WriteFile(filepath.Join(folder, manifestFile(stamp)), data, 0o600); err != nil {
		return err
	}
	return file.Write(func(tx *store.Tx) error { tx.PutIndexStamp(stamp); return nil })
}

// tidy removes the files of a board that its stamp does not lead to: those of
// earlier states and other histories, and what a failure or a kill left.
func (c *Cache) tidy(file *store.Store, board string) error {
	var keep []string
	if err := file.Read(func(tx *store.Tx) error {
		if stamp, m, ok := c.stored(tx, board); ok {
			keep = append(m.Index.Files(), manifestFile(stamp))
		}
		return nil
	}); err != nil {
		return err
	}
	if keep == nil {
		return os.RemoveAll(c.folderOf(board))
	}
	return c.removeFromFolder(c.folderOf(board), func(name string) bool { return !slices.Contains(keep, name) })
}

func (c *Cache) removeFromFolder(folder string, goes func(name string) bool) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	files, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if goes(file.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, file.Name())))
		}
	}
	return err
}

// RemoveFiles durably removes every stored index, once any that is being written is done.
// Call it after an erasure has committed, and outside any transaction.
func (c *Cache) RemoveFiles() error {
	folder := filepath.Join(c.Dir, folderName)
	if err := c.removeFromFolder(folder, func(string) bool { return true }); err != nil { // the folder itself may be a link to another disk
		return err
	}
	if emptied, err := os.Open(folder); err == nil {
		_ = emptied.Sync() // not every system can
		_ = emptied.Close()
	}
	return nil
}
