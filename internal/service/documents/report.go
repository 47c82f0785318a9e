package documents

import (
	"errors"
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
