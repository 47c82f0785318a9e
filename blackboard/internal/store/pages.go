package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// bbolt trusts its own pages. This file reads them, and never writes, to find the damage that bbolt
// would pass over or follow in a circle until memory ran out.

// The layout of a page, which is in the machine's byte order.
const (
	pageHeaderBytes = 16 // id, 8 bytes; kind, 2; count of elements, 2; further pages, 4
	elementBytes    = 16 // of a branch: its key's offset, 4 bytes, and length, 4; the child's id, 8. Of a leaf: flags, 4; that offset, 4; lengths.
	metaSummedBytes = 56 // of a meta page, after its header; an FNV-1a hash follows

	metaFreeListAt = 32 // where a meta page has the id of the list of free pages, after its header
	metaCommitAt   = 48 // and the number of its commit

	branchPage, leafPage, freeListPage = 1, 2, 16
)

// quickToRead is the size of a file whose every page can be looked at in a few milliseconds, whenever it is opened.
const quickToRead = 16 << 20

var errHeader = errors.New("one of its two headers does not match its checksum, so its last write may be lost")

// checkHeaders checks both meta pages, which commits write in turn. If one is damaged, bbolt uses the other
// without a word, and so may drop a commit. A header lies within one sector, so a power cut does not tear it.
func (db *database) checkHeaders(path string) error {
	headers, err := db.soundHeaders(path)
	if err == nil && len(headers) < 2 {
		return damaged(path, errHeader)
	}
	return err
}

// soundHeaders returns the content of the meta pages that match their checksums.
func (db *database) soundHeaders(path string) (sound [][]byte, err error) {
	for page := range 2 {
		header := make([]byte, metaSummedBytes+8)
		if _, err := db.file.ReadAt(header, int64(page*db.Info().PageSize+pageHeaderBytes)); err != nil {
			return nil, ioError("read", path, err)
		}
		hash := fnv.New64a()
		hash.Write(header[:metaSummedBytes])
		if hash.Sum64() == binary.NativeEndian.Uint64(header[metaSummedBytes:]) {
			sound = append(sound, header)
		}
	}
	return sound, nil
}

// CheckPages looks at the layout of the leaves that [Open] passes over in a large file. Reads and writes go on.
// A leaf whose count is too low hides rows from every read, so damage ends the store: see [Store.Lost].
func (s *Store) CheckPages(ctx context.Context) error {
	db := s.acquire()
	defer db.readers.Done()
	if err := cmp.Or(s.Err(), s.checkLength(db)); err != nil {
		return err
	}
	err := db.view(func(tx *Tx) error { return newTreeWalk(db, tx.bolt, true).checkTrees(ctx, tx.bolt) })
	if errors.Is(err, errDamaged) {
		return s.lose(addAdvice(err))
	}
	return err
}

// checkTrees fails unless each table's pages form a tree. Without allLeaves it reads about one page in a hundred.
func (w *treeWalk) checkTrees(ctx context.Context, btx *bolt.Tx) error {
	err := w.tree(ctx, uint64(btx.Cursor().Bucket().Root()))
	for _, t := range tables {
		if err != nil {
			break
		}
		switch bucket := btx.Bucket([]byte(t)); {
		case bucket == nil:
		case bucket.Root() != 0:
			err = w.tree(ctx, uint64(bucket.Root()))
		case bucket.Stats().InlineBucketInuse == 0: // a small table is a leaf within its parent's page
			err = damaged(w.db.Path(), fmt.Sprintf("the layout of table %s is wrong", t))
		}
	}
	return err
}

// checkFreeList fails if a page is listed as free twice, or though checkTrees found it in use. A commit would write over it.
// It reads a meta page, so nobody may be writing the file.
func (w *treeWalk) checkFreeList(btx *bolt.Tx) error {
	order, wrong := binary.NativeEndian, damaged(w.db.Path(), "its list of free pages is wrong")
	headers, err := w.db.soundHeaders(w.db.Path())
	if err != nil {
		return err
	}
	// In a copy, a commit's number does not tell which page has its header.
	own := slices.IndexFunc(headers, func(header []byte) bool { return order.Uint64(header[metaCommitAt:]) == uint64(btx.ID()) })
	if own < 0 {
		return damaged(w.db.Path(), "its headers changed while it was read")
	}
	id := order.Uint64(headers[own][metaFreeListAt:])
	if id == math.MaxUint64 { // another program's file may have no list
		return nil
	}
	page, err := w.read(id, pageHeaderBytes+8)
	if err != nil {
		return err
	}
	first, count, pages := uint64(pageHeaderBytes), uint64(order.Uint16(page[10:])), 1+uint64(order.Uint32(page[12:]))
	if count == math.MaxUint16 { // a longer list starts with its count
		first, count = first+8, order.Uint64(page[pageHeaderBytes:])
	}
	if order.Uint64(page) != id || order.Uint16(page[8:]) != freeListPage || !w.take(id, pages) || count > (pages*uint64(w.pageSize)-first)/8 {
		return wrong
	}
	if page, err = w.read(id, int64(first+8*count)); err != nil {
		return err
	}
	for free := range slices.Chunk(page[first:], 8) {
		if !w.take(order.Uint64(free), 1) {
			return wrong
		}
	}
	return nil
}

// checkSmallTables fails if a table that has no page of its own has lost rows, which its layout would not show.
func (tx *Tx) checkSmallTables() error {
	for _, name := range tables {
		t := tx.table(name)
		if t.bucket == nil || t.bucket.Root() != 0 {
			continue
		}
		var sum uint64
		for k, stored := t.cursor.First(); k != nil; k, stored = t.cursor.Next() {
			if tx.hasChecksum(t, k) {
				sum += uint64(storedChecksum(stored))
			}
		}
		if sum != t.bucket.Sequence() {
			return tx.lostRows(name)
		}
	}
	return nil
}

type treeWalk struct {
	db        *database
	pageSize  int64
	seen      []bool
	allLeaves bool
	buffer    []byte
}

func newTreeWalk(db *database, btx *bolt.Tx, allLeaves bool) *treeWalk {
	size := int64(db.Info().PageSize)
	return &treeWalk{db: db, pageSize: size, seen: make([]bool, btx.Size()/size), allLeaves: allLeaves}
}

// take marks a run of pages as seen, and reports whether they are all within the file and new.
func (w *treeWalk) take(first, pages uint64) bool {
	if first < 2 || first > uint64(len(w.seen)) || pages > uint64(len(w.seen))-first {
		return false
	}
	for id := first; id < first+pages; id++ {
		if w.seen[id] {
			return false
		}
		w.seen[id] = true
	}
	return true
}

// tree goes down a level at a time. The pages of a level are all branches or all leaves.
func (w *treeWalk) tree(ctx context.Context, root uint64) (err error) {
	for level := []uint64{root}; len(level) > 0; {
		var next []uint64
		for i, id := range level {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if !w.take(id, 1) {
				return damaged(w.db.Path(), fmt.Sprintf("a link to page %d is wrong", id))
			}
			if i == 0 || len(next) > 0 || w.allLeaves {
				if next, err = w.appendChildren(next, id); err != nil {
					return err
				}
			}
		}
		level = next
	}
	return nil
}

func (w *treeWalk) appendChildren(children []uint64, id uint64) ([]uint64, error) {
	header, err := w.read(id, pageHeaderBytes+elementBytes)
	if err != nil {
		return nil, err
	}
	order, wrong := binary.NativeEndian, damaged(w.db.Path(), fmt.Sprintf("the layout of page %d is wrong", id))
	kind, count, pages := order.Uint16(header[8:]), int64(order.Uint16(header[10:])), 1+int64(order.Uint32(header[12:]))
	size := pageHeaderBytes + count*elementBytes
	if order.Uint64(header) != id || !w.take(id+1, uint64(pages-1)) || size > pages*w.pageSize {
		return nil, wrong
	}
	// The first key follows the last element, so its offset confirms the count.
	if kind == leafPage && int64(order.Uint32(header[pageHeaderBytes+4:])) == count*elementBytes {
		return children, nil
	}
	if kind != branchPage || count == 0 || int64(order.Uint32(header[pageHeaderBytes:])) != count*elementBytes {
		return nil, wrong
	}
	page, err := w.read(id, size)
	for at := pageHeaderBytes; at < len(page); at += elementBytes {
		if keyEnd := int64(at) + int64(order.Uint32(page[at:])) + int64(order.Uint32(page[at+4:])); keyEnd > pages*w.pageSize {
			return nil, wrong
		}
		children = append(children, order.Uint64(page[at+8:]))
	}
	return children, err
}

// read returns the start of a page, which is valid until the next read.
func (w *treeWalk) read(id uint64, size int64) ([]byte, error) {
	w.buffer = append(w.buffer[:0], make([]byte, size)...)
	if _, err := w.db.file.ReadAt(w.buffer, int64(id)*w.pageSize); err != nil {
		return nil, ioError("read", w.db.Path(), err)
	}
	return w.buffer, nil
}
