package documents

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/blackboard"
)

// isExport reports whether f starts with an entry as a board gives it out.
func (f file) isExport() bool {
	if f.holdsRecords() {
		for _, err := range f.exported("") {
			return !errors.Is(err, errNotExported)
		}
	}
	return false
}

var errNotExported = errors.New(`not an entry with "id", "board" and "time", as export writes them`)

// exported yields the entries of an export, up to its first bad line. It holds
// one line at a time, so the file may be of any size. A scope, if given, is theirs.
func (f file) exported(scope string) iter.Seq2[blackboard.Entry, error] {
	return func(yield func(blackboard.Entry, error) bool) {
		file, err := os.Open(f.path)
		if err != nil {
			yield(blackboard.Entry{}, err)
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxFileBytes)
		for number := 1; lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			e, err := parseExported(lines.Bytes())
			if err == nil {
				e, err = recordReader{scope: scope}.place(e, f.source, number)
			}
			if err != nil {
				err = fmt.Errorf("%s:%d: %w", f.source, number, err)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(blackboard.Entry{}, err)
		}
	}
}

func parseExported(line []byte) (e blackboard.Entry, err error) {
	if err := json.Unmarshal(line, &e); err != nil {
		return e, fmt.Errorf("%w: %w", errNotExported, err)
	}
	switch {
	case e.ID == 0 || e.Board == "" || e.Kind == "" || e.Time.IsZero():
		return e, errNotExported
	case !utf8.Valid(line):
		return e, errors.New("not UTF-8; save the file as UTF-8")
	}
	return e, nil
}
