package documents

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// A Report says what a [Sync] or an [Import] did.
type Report struct {
	Files          int `json:"files"`           // read and now on the board, changed or not
	UnchangedFiles int `json:"unchanged_files"` // those of Files that needed no write
	RemovedFiles   int `json:"removed_files"`   // on the board before, and now retracted

	// Imported counts entries, leaving out those of UnchangedFiles.
	blackboard.Imported

	Skipped []Skip `json:"skipped,omitempty"` // by path
}

// A Skip is a file, a part of one or a folder that was left out.
type Skip struct {
	Path   string `json:"path"` // spelled like an entry's Source
	Reason string `json:"reason"`
	Part   bool   `json:"part,omitempty"` // the rest of the file was read
	// Failed means that it should have been readable, as opposed to being
	// hidden, ignored, secret, binary or empty. A command's exit code should say so.
	Failed bool `json:"failed,omitempty"`
}

// Reasons that nobody needs to hear for each of many files.
const (
	hidden  = "hidden"
	ignored = "ignored by git"
)

// Routine reports whether the skip is one that a folder has many of, and that
// loses nothing a person meant to import.
func (s Skip) Routine() bool {
	return !s.Failed && slices.Contains([]string{hidden, ignored, errBinary.Error(), errEmpty.Error()}, s.Reason)
}

func (r *Report) skip(source, reason string) {
	r.Skipped = append(r.Skipped, Skip{Path: source, Reason: reason})
}

func (r *Report) skipPart(source, reason string, failed bool) {
	r.Skipped = append(r.Skipped, Skip{Path: source, Reason: reason, Part: true, Failed: failed})
}

func (r *Report) fail(source string, err error) {
	r.Skipped = append(r.Skipped, Skip{Path: source, Reason: cause(err).Error(), Failed: true})
}

// leftOut records the parts of d that are in none of its entries.
func (r *Report) leftOut(d document) {
	for _, part := range d.leftOut {
		r.skipPart(d.source, part, false)
	}
	for _, part := range d.lost {
		r.skipPart(d.source, part, true)
	}
}

// unread records why f gave no entries.
func (r *Report) unread(f file, err error) {
	if errors.Is(err, errEmpty) || !f.named && (errors.Is(err, errBinary) || errors.Is(err, errSecret)) {
		r.skip(f.source, err.Error())
	} else {
		r.fail(f.source, err)
	}
}

func (r *Report) count(n blackboard.Imported) {
	r.Added += n.Added
	r.Replaced += n.Replaced
	r.Unchanged += n.Unchanged
	r.Retracted += n.Retracted
}

// sorted puts the skips in order, and drops those that overlapping paths repeat.
func (r Report) sorted() Report {
	slices.SortStableFunc(r.Skipped, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	r.Skipped = slices.Compact(r.Skipped)
	return r
}

// A meter tells how far an upload has come, by the bytes of its files.
type meter struct {
	show        func(done, total int64, text string)
	sizes       []int64
	done, total int64 // done leaves out the current file
	current     int   // from 1
	text        string
}

func newMeter(files []file, show func(done, total int64, text string)) meter {
	m := meter{show: show, sizes: make([]int64, len(files)+1)}
	for i, f := range files {
		if info, err := os.Stat(f.path); err == nil {
			m.sizes[i+1] = min(info.Size(), maxFileBytes)
			m.total += m.sizes[i+1]
		}
	}
	return m
}

// next moves on to f.
func (m *meter) next(f file) {
	m.done += m.sizes[m.current]
	m.current++
	m.text = fmt.Sprintf("file %d of %d: %s", m.current, len(m.sizes)-1, f.source)
	m.within(0, 1)
}

// within says that so many of the current file's entries are on their way.
func (m *meter) within(sent, entries int) {
	if m.show != nil && m.current > 0 {
		m.show(m.done+m.sizes[m.current]*int64(sent)/int64(max(entries, 1)), m.total, m.text)
	}
}
