package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// CopyTo writes a snapshot of the file, without blocking writes. It fails if the file is rewritten meanwhile.
func (s *Store) CopyTo(w io.Writer) error {
	db := s.acquire()
	defer db.readers.Done()
	err := cmp.Or(s.Err(), db.writeTo(backupWriter{w, db}))
	if db.retired.Load() {
		return errOvertaken
	}
	return err
}

// CopyClosed is [Store.CopyTo] for a file that no store has open. It writes nothing beside that file.
func CopyClosed(path string, w io.Writer) error {
	if err := recordedLoss(path); err != nil {
		return err
	}
	db, err := openReadOnly(path)
	if err != nil {
		return addAdvice(err)
	}
	return errors.Join(db.writeTo(w), db.Close())
}

// Save makes a backup of what fill writes. The file appears at path only
// once it is complete and verified, and never overwrites another.
func Save(path string, fill func(io.Writer) error) (Report, error) {
	if _, err := os.Lstat(path); err == nil {
		return Report{}, fmt.Errorf("%s exists, and a backup never overwrites; give another name", path)
	}
	p, err := newPartial(path)
	if err != nil {
		return Report{}, ioError("write", path, err)
	}
	defer p.discard()
	if err := p.fill(fill); errors.Is(err, bb.ErrLocked) || errors.Is(err, errDamaged) {
		return Report{}, err
	} else if err != nil {
		return Report{}, ioError("write", path, err)
	}
	report, err := Verify(p.path)
	if err := cmp.Or(err, report.asError("")); err != nil {
		return report, err
	}
	// Somebody may move the backup into a folder by hand, instead of restoring it.
	if err := cmp.Or(dropErased(p.path), edit(p.path, (*Tx).markRestored)); err != nil {
		return report, ioError("write", path, err)
	}
	info, err := os.Stat(p.path)
	if err != nil {
		return report, err
	}
	report.Bytes = info.Size()
	return report, linkNew(p.path, path)
}

// dropErased rewrites a copy that was made before an erasure had taken its bytes out of the file.
func dropErased(path string) error {
	db, err := openLocked(path)
	if err != nil {
		return err
	}
	defer db.Close()
	var holds bool
	if err := db.view(func(tx *Tx) error { holds = tx.HoldsErased(); return nil }); err != nil || !holds {
		return err
	}
	next, p, err := db.copy()
	if err != nil {
		return err
	}
	defer p.discard()
	return cmp.Or(next.takePlaceOf(db), next.Close())
}

// TempCopy makes a board file of what fill writes, in a folder of its own within the system's temporary folder.
// If this process is killed before it calls remove, a later call of TempCopy removes that folder.
func TempCopy(fill func(io.Writer) error) (path string, remove func(), err error) {
	folder, err := makePartial(filepath.Join(os.TempDir(), "copy"), os.MkdirTemp)
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(folder.path, wire.BoardFile)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		err = cmp.Or(fill(file), file.Close())
	}
	if err != nil {
		folder.discard()
		return "", nil, ioError("write", path, err)
	}
	return path, folder.discard, nil
}

// Detach makes a replicated file an ordinary one.
func Detach(path string) error { return edit(path, (*Tx).detach) }

// Restore puts a copy of a backup at path, as an unreplicated file. An existing file is renamed to aside; if aside is
// empty, that is an error. Tokens and sessions that were ended in that file stay ended.
//
// Unless revive is set, it refuses a backup that may bring back revoked tokens or erased entries.
//
// Given no backup, it salvages the file at path: it goes on from whichever of its two headers is sound.
func Restore(backup, path, aside string, revive bool) (report Report, err error) {
	_, err = os.Lstat(path)
	occupied := !errors.Is(err, fs.ErrNotExist)
	if occupied && aside == "" {
		return report, fmt.Errorf("%s exists; restore into another folder, or keep it under another name with --set-aside", path)
	}
	open := openReadOnly
	if backup == "" {
		backup, open = path, openAnyState
	}
	source, err := open(backup)
	if err != nil {
		return report, err
	}
	defer source.Close()
	report, err = verify(source)
	if err := cmp.Or(err, report.asError(backup)); err != nil {
		return report, err
	}

	// A shared lock keeps coordinators out. A file that cannot be opened needs none.
	old, err := openAnyState(path)
	if err == nil {
		defer old.Close()
	} else if occupied && !errors.Is(err, errDamaged) && !errors.Is(err, errNotOurs) {
		return report, err
	}
	if recordedLoss(path) != nil {
		old = nil // it took the board's place, and says nothing of what the board had ended
	}
	p, err := newPartial(path)
	if err != nil {
		return report, ioError("write", path, err)
	}
	defer p.discard()
	if err = p.fill(source.writeTo); err == nil {
		err = edit(p.path, func(tx *Tx) { tx.succeed(old, &report) })
	}
	if err != nil {
		return report, ioError("write", path, err)
	}
	if revived := report.revived(); revived != "" && !revive {
		return report, fmt.Errorf("%s would bring back %s. Nothing was changed; to restore it all the same, add --revive", backup, revived)
	}
	if !occupied {
		err = linkNew(p.path, path)
	} else if err = linkNew(path, aside); err == nil {
		err = replace(p.path, path)
	}
	if err == nil {
		_ = os.Truncate(path+lockSuffix, 0) // a restore is the decision that it may ask for
	}
	return report, err
}

// succeed prepares a backup to take the place of a board file, which is nil if there is none to compare with.
func (tx *Tx) succeed(old *database, report *Report) {
	tx.detach()
	tx.markRestored()
	compare := func(later *Tx) error {
		report.UndoneErasures = max(int(later.Erasures())-int(tx.Erasures()), 0)
		tx.keepRevocations(later)
		return nil
	}
	// With a damaged header, the file's last write may be a revocation that cannot be read.
	if old != nil && old.view(compare) == nil && old.checkHeaders(old.path) == nil {
		return
	}
	report.UncheckedErasures = true
	for t := range tx.Tokens() {
		report.UncheckedTokens = append(report.UncheckedTokens, t.Name)
	}
	slices.Sort(report.UncheckedTokens)
}

// revived describes what a restore brings back that may have been ended on purpose, or is empty.
func (r Report) revived() string {
	var parts []string
	if r.UndoneErasures > 0 {
		parts = append(parts, fmt.Sprintf("data that has been erased since (erasures: %d)", r.UndoneErasures))
	}
	if len(r.UncheckedTokens) > 0 {
		parts = append(parts, fmt.Sprintf("tokens that may have been revoked since (%s)", strings.Join(r.UncheckedTokens, ", ")))
	}
	return strings.Join(parts, ", and ")
}

// Restored returns the last entry of the backup that the file was restored from, or zero.
func (tx *Tx) Restored() bb.EntryID { return bb.EntryID(tx.count("restored")) }

// markRestored also stores a random number, so that no other file has the same [state].
func (tx *Tx) markRestored() {
	tx.put(meta, []byte("restored"), key().id(rand.Uint64()).id(tx.count("entry")))
}

func (tx *Tx) detach() {
	for _, k := range slices.Collect(tx.keys(meta, placeKey, placeKey)) {
		tx.put(meta, k, nil)
	}
}

// edit commits one change to a file that no store has open, and leaves it in its format.
func edit(path string, change func(*Tx)) error {
	db, err := openLocked(path)
	if err != nil {
		return err
	}
	db.AllocSize = 0 // a backup does not grow any further
	return errors.Join(db.Update(func(btx *bolt.Tx) error {
		tx := db.begin(btx)
		change(tx)
		return tx.err
	}), db.Close())
}
