package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// maxProblems bounds a report, since one bad page can break a million links.
const maxProblems = 1000

// A Report says what a board file holds, and what is wrong with it.
type Report struct {
	Space    string   `json:"space"`
	Seq      uint64   `json:"seq"`
	Bytes    int64    `json:"bytes"`
	Entries  int      `json:"entries"`
	Runs     int      `json:"runs"`
	Tasks    int      `json:"tasks"`
	Calls    int      `json:"calls"`
	Problems []string `json:"problems"`
}

func (r Report) unsound(what string) error {
	if len(r.Problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s is damaged: %s; see every problem with: coordinator verify", what, r.Problems[0])
}

// Verify checks a board file that no coordinator has open, and changes nothing.
func Verify(path string) (Report, error) {
	db, err := inspect(path)
	if err != nil {
		return Report{}, err
	}
	defer db.Close()
	return verify(db)
}

func verify(db *database) (Report, error) {
	info, err := os.Stat(db.Path())
	if err != nil {
		return Report{}, err
	}
	a := &audit{Report: Report{Bytes: info.Size(), Problems: []string{}}}
	err = guard(db.Path(), func() error {
		return db.View(func(btx *bolt.Tx) error {
			a.tx = (&Store{db: db}).begin(btx)
			if a.tx.bucket(meta) == nil || a.tx.get(meta, []byte("format")) == nil {
				return notOurs(db.Path())
			}
			if version := string(a.tx.get(meta, []byte("format"))); version != strconv.Itoa(format) {
				return otherFormat(db.Path(), version)
			}
			if a.pages(); len(a.Problems) == 0 {
				a.records()
			}
			return nil
		})
	})
	return a.Report, err
}

// Problems compares every index, link and count with the records it is derived from.
func (tx *Tx) Problems() []string {
	a := &audit{tx: tx.store.begin(tx.bolt)}
	a.records()
	return a.Problems
}

// An audit is one pass over a file. It holds the tasks of one run at a time.
type audit struct {
	Report
	tx *Tx
}

// expect notes a problem unless ok.
func (a *audit) expect(ok bool, format string, args ...any) {
	switch {
	case ok:
	case len(a.Problems) < maxProblems:
		a.Problems = append(a.Problems, fmt.Sprintf(format, args...))
	case len(a.Problems) == maxProblems:
		a.Problems = append(a.Problems, "there are more problems than these")
	}
}

// pages runs bbolt's own check. That has a goroutine of its own, where a wild read
// would end the process, so every byte is first read here.
func (a *audit) pages() {
	for _, t := range tables {
		a.readTable(t)
	}
	if len(a.Problems) == 0 {
		for err := range a.tx.bolt.Check() {
			a.expect(false, "bbolt: %v", err)
		}
	}
}

func (a *audit) readTable(t table) {
	defer func() {
		fault := recover()
		a.expect(fault == nil, "table %s cannot be read: %v", t, fault)
	}()
	if a.tx.bucket(t) == nil {
		a.expect(false, "table %s is missing", t)
		return
	}
	var last []byte
	for k := range a.tx.keys(t, nil, nil) {
		value := a.tx.get(t, k)
		if value == nil || bytes.Compare(last, k) >= 0 {
			a.expect(false, "table %s is out of order at key %.40x", t, k)
			return
		}
		last, _ = k, crc32.ChecksumIEEE(value)
	}
}

// each decodes and checks every record of a table, and returns how many there are.
func each[T any](a *audit, t table, check func(path, T)) (n int) {
	for k := range a.tx.keys(t, nil, nil) {
		n++
		a.tx.err = nil
		record, _ := load[T](a.tx, t, k)
		if a.expect(a.tx.err == nil, "%v", a.tx.err); a.tx.err == nil {
			check(k, record)
		}
	}
	return n
}

// indexed is each for numbered records: it also checks their ids against the
// counter, and that the indexes hold their marks and nothing else.
func indexed[T any](a *audit, t table, counter string, marks func(T) []mark, check func(T), indexes ...table) int {
	found, last := map[table]int{}, a.tx.count(counter)
	n := each(a, t, func(k path, record T) {
		id, own := lastID(k), marks(record)
		a.expect(lastID(own[0].key) == id, "record %d of %s has the id %d", id, t, lastID(own[0].key))
		a.expect(id <= last, "record %d of %s is past its counter, %d", id, t, last)
		for _, m := range own {
			present := a.tx.get(m.index, m.key) != nil
			if a.expect(present, "index %s lacks record %d of %s", m.index, id, t); present {
				found[m.index]++
			}
		}
		check(record)
	})
	for _, index := range indexes {
		if length(a.tx.keys(index, nil, nil)) == found[index] {
			continue
		}
		for k := range a.tx.keys(index, nil, nil) {
			record, _ := load[T](a.tx, t, idKey(lastID(k)))
			wanted := slices.ContainsFunc(marks(record), func(m mark) bool { return m.index == index && bytes.Equal(m.key, k) })
			a.expect(wanted, "index %s has a stray key for record %d of %s", index, lastID(k), t)
		}
	}
	return n
}
