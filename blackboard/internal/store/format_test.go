package store

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func storedBoard(t *testing.T, format int) []byte {
	packed, err := os.ReadFile(fmt.Sprintf("../../server/testdata/format%d.db.gz", format))
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	file, err := io.ReadAll(r)
	check(t, err)
	return file
}

// formatOneReplica returns the first release's board as a file of a cluster, and as the snapshot that its leader would send.
func formatOneReplica(t *testing.T) (path string, snapshot []byte) {
	path = newPath(t)
	check(t, os.WriteFile(path, storedBoard(t, 1), 0o600))
	db, err := bolt.Open(path, 0, nil)
	check(t, err)
	defer db.Close()
	check(t, db.Update(func(btx *bolt.Tx) error {
		check(t, btx.Bucket([]byte(meta)).Put(placeKey, []byte(`{"history":"H","position":7}`)))
		return btx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			return bucket.ForEach(func(key, value []byte) error {
				snapshot = appendRow(snapshot, table(name), key, value)
				return nil
			})
		})
	}))
	return path, snapshot
}

func TestAMigratedReplicaEqualsOneFilledFromTheOldLog(t *testing.T) {
	path, snapshot := formatOneReplica(t)
	migrated, filled := open(t, path, ""), open(t, newPath(t), "")
	defer migrated.Close()
	defer filled.Close()
	want := Place{History: "H", Position: 7}
	check(t, filled.Replace(want, bytes.NewReader(snapshot)))
	var rows [2]bytes.Buffer
	for i, s := range []*Store{migrated, filled} {
		place, err := s.Snapshot(&rows[i])
		if check(t, err); place != want {
			t.Errorf("the file is at %+v", place)
		}
		wantSound(t, s)
	}
	if !bytes.Equal(rows[0].Bytes(), rows[1].Bytes()) || rows[0].Len() < len(snapshot) {
		t.Errorf("the files hold %d and %d bytes of rows, from %d", rows[0].Len(), rows[1].Len(), len(snapshot))
	}
}

// Every release stops at a table that it does not know.
func TestALogOfANewerFormatIsNotApplied(t *testing.T) {
	if first, _ := readField(bufio.NewReader(bytes.NewReader(newDiff()))); slices.Contains(tables, table(first)) {
		t.Errorf("a diff starts with table %s, so an older release would apply it", first)
	}
	s := open(t, newPath(t), "")
	defer s.Close()
	newer := appendRow(appendRow(nil, "format 3", nil, nil), boards, key("b"), []byte("{}"))
	wantError(t, s.Apply(Place{}, bytes.NewReader(newer)), "format 3", "upgrade Chilpan")
	check(t, s.Apply(Place{}, strings.NewReader("")))
}

func TestAnOlderFileIsNotChangedByReadingIt(t *testing.T) {
	path, _ := formatOneReplica(t)
	before, err := os.ReadFile(path)
	check(t, err)
	backup, restored := newPath(t), newPath(t)
	saved, err := Save(backup, func(w io.Writer) error { return CopyClosed(path, w) })
	check(t, err)
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("a backup changed the file")
	}
	_, err = Restore(backup, restored, "", false)
	check(t, err)
	check(t, open(t, restored, "").Close())
	if report, err := Verify(restored); err != nil || len(report.Problems) > 0 || report.Entries != saved.Entries || report.Entries == 0 {
		t.Errorf("restored and migrated: %+v, %v; the backup had %+v", report, err, saved)
	}
}

func TestADamagedFileIsNotMigrated(t *testing.T) {
	path, _ := formatOneReplica(t)
	var before []byte
	alter(t, path, func(file []byte) []byte {
		before = bytes.ReplaceAll(file, append(key().id(2), `{"id":"e2","board":"b"`...), append(key().id(200), `{"id":"e2","board":"b"`...))
		return before
	})
	_, err := Open(path, "", nil)
	wantError(t, err, "is damaged", "out of order", "coordinator restore")
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}
