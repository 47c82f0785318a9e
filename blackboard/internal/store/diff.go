package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// A diff is a series of rows (table, key, value), so diffs can be concatenated.
// Each field is prefixed with its length plus one. A prefix of zero means a deletion.
// Values have no checksums, and a record of format 1 is still a record, so the log needs no migration.

// formatRow starts each diff, as the table of a row that writes nothing. A coordinator of an older
// format knows no such table, and so stops before it takes records that it cannot read.
var formatRow = table(fmt.Sprint("format ", format))

func newDiff() []byte { return appendRow(nil, formatRow, nil, nil) }

// diff returns what the keys that tx has written hold now.
func (tx *Tx) diff() []byte {
	diff := newDiff()
	seen := map[[2]string]bool{}
	for _, w := range tx.journal {
		if name := [2]string{string(w.table), string(w.key)}; !seen[name] {
			seen[name] = true
			diff = appendRow(diff, w.table, w.key, tx.get(w.table, w.key))
		}
	}
	return diff
}

func appendRow(diff []byte, t table, key, value []byte) []byte {
	for _, field := range [][]byte{[]byte(t), key, value} {
		if field == nil {
			diff = append(diff, 0)
		} else {
			diff = append(binary.AppendUvarint(diff, uint64(len(field))+1), field...)
		}
	}
	return diff
}

// patch writes a diff's rows.
func (tx *Tx) patch(diff *bufio.Reader) error {
	for {
		if _, err := diff.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var row [3][]byte
		for i := range row {
			var err error
			if row[i], err = readField(diff); err != nil {
				return fmt.Errorf("read a diff: %w", err)
			}
		}
		switch t := table(row[0]); {
		case t == formatRow, t == meta && bytes.Equal(row[1], formatKey): // the file keeps its own
		case !slices.Contains(tables, t):
			return fmt.Errorf("the log has rows of %q, which this version does not know; upgrade Chilpan", t)
		default:
			if _, err := tx.set(t, row[1], row[2]); err != nil {
				return err
			}
		}
	}
}

func readField(diff *bufio.Reader) ([]byte, error) {
	n, err := binary.ReadUvarint(diff)
	if err != nil || n == 0 {
		return nil, err
	}
	if n > bolt.MaxValueSize {
		return nil, fmt.Errorf("a field claims %d bytes", n-1)
	}
	field := make([]byte, n-1)
	_, err = io.ReadFull(diff, field)
	return field, err
}
