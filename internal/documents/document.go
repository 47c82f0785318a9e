package documents

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
)

// splitterVersion is part of every digest. Raise it whenever the same text
// would give other entries, or boards will keep the old ones.
const splitterVersion = 1

// maxKeyBytes bounds the keys of one file, which must fit in one request.
const maxKeyBytes = 32 << 20

// A document is a file on its way to a board. With only a source, it stands for
// a file that is gone.
type document struct {
	source  string
	digest  string
	entries []blackboard.Entry
}

func digestOf(text string) string {
	return fmt.Sprintf("v%d-%x", splitterVersion, sha256.Sum256([]byte(text)))
}

// load reads f and accounts for it in the report. It returns nil if the board
// has the file already, and with an error if the file was skipped.
func (u *upload) load(f file, records recordReader) (*document, error) {
	text, err := readText(f.path, formatOf(f.source))
	d := &document{source: f.source, digest: digestOf(text)}
	if err == nil && u.has(d.source, d.digest) {
		u.report.Files++
		u.report.UnchangedFiles++
		return nil, nil
	}
	if err == nil {
		d.entries, err = parse(f.source, text, records)
	}
	if err == nil {
		err = d.checkKeys()
	}
	if err != nil {
		u.report.unread(f, err)
		return nil, err
	}
	u.report.Files++
	return d, nil
}

// parse returns the entries of a file, all of which a board will take.
func parse(source, text string, records recordReader) ([]blackboard.Entry, error) {
	longest := blackboard.Entry{Kind: blackboard.KindPassage, Source: source, Key: source + "#1000000000"}
	if longest.Validate() != nil {
		return nil, errors.New("its path is not one line of UTF-8 within 1,000 bytes; rename it")
	}
	if formatOf(source) == jsonLines {
		return records.read(source, text)
	}
	return Split(source, text, 0), nil
}

// checkKeys reports whether the board can keep a record of d.
func (d document) checkKeys() error {
	size := 0
	for _, e := range d.entries {
		size += len(e.Key) + len(`"",`)
	}
	if size > maxKeyBytes {
		return fmt.Errorf("its %d entries are too many to keep track of; split it into several files", len(d.entries))
	}
	return nil
}

// keysByScope lists the keys of d, with those that name no scope under home.
func (d document) keysByScope(home string) map[string][]string {
	keys := map[string][]string{}
	for _, e := range d.entries {
		scope := cmp.Or(e.Scope, home)
		keys[scope] = append(keys[scope], e.Key)
	}
	return keys
}

// holdsRecords reports whether f is read line by line, under keys of its own.
func (f file) holdsRecords() bool { return formatOf(f.source) == jsonLines }

func recordFiles(files []file) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.holdsRecords() })
}
