package documents

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A Report says what a [Sync] or an [Import] did.
type Report struct {
	Files          int `json:"files"`           // read and now on the board, changed or not
	UnchangedFiles int `json:"unchanged_files"` // those of Files that needed no write
	RemovedFiles   int `json:"removed_files"`   // on the board before, and now retracted

	// FilesImported counts entries, leaving out those of UnchangedFiles.
	protocol.FilesImported

	Removed []Removal `json:"removed,omitempty"` // the RemovedFiles
	Skipped []Skip    `json:"skipped,omitempty"` // by path
	Notes   []string  `json:"notes,omitempty"`   // on whatever else a person may not expect

	// LeftInOldScope are the entries of JSON Lines whose key, or else whose content, their file now has only in
	// another scope. The line may have moved, or be another customer's, so they stay.
	LeftInOldScope []blackboard.EntryID `json:"left_in_old_scope,omitempty"`
}

// A Removal is a file that was retracted.
type Removal struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A Skip is a file, a part of one or a folder that was left out.
type Skip struct {
	Path   string `json:"path"` // spelled like an entry's Source
	Reason string `json:"reason"`
	Part   bool   `json:"part,omitempty"` // the rest of the file was read
	// Failed means that it should have been readable, as opposed to being hidden, ignored,
	// secret, binary or empty. A command's exit code should say so.
	Failed bool `json:"failed,omitempty"`
}

// Reasons for routine skips.
const (
	hidden  = "hidden"
	ignored = "ignored by git"
)

const linkToNothing = "link to nothing"

// Routine reports whether the skip is too common and harmless to list file by file.
func (s Skip) Routine() bool {
	return !s.Failed && slices.Contains([]string{hidden, ignored, errBinary.Error(), content.ErrEmpty.Error()}, s.Reason)
}

func (r *Report) skip(source, reason string) {
	r.Skipped = append(r.Skipped, Skip{Path: source, Reason: reason})
}

func (r *Report) skipPart(source, reason string, failed bool) {
	r.Skipped = append(r.Skipped, Skip{Path: source, Reason: reason, Part: true, Failed: failed})
}

func (r *Report) fail(source string, err error) {
	r.Skipped = append(r.Skipped, Skip{Path: source, Reason: withoutPath(err).Error(), Failed: true})
}

// skipParts records the parts of d that are in none of its entries.
func (r *Report) skipParts(d document) {
	for _, part := range d.leftOut {
		r.skipPart(d.source, part, false)
	}
	for _, part := range d.unreadable {
		r.skipPart(d.source, part, true)
	}
}

// skipFile records why f gave no entries, and decides whether that is a failure.
func (r *Report) skipFile(f file, err error) {
	if errors.Is(err, content.ErrEmpty) || !f.named && (errors.Is(err, errBinary) || errors.Is(err, errSecret)) {
		r.skip(f.source, err.Error())
	} else {
		r.fail(f.source, err)
	}
}

func (r *Report) count(n protocol.FilesImported) {
	r.Added += n.Added
	r.Replaced += n.Replaced
	r.Unchanged += n.Unchanged
	r.Retracted += n.Retracted
	r.Moved += n.Moved
	r.Withheld += n.Withheld
}

// sorted puts the skips in order, and drops those that overlapping paths repeat.
func (r Report) sorted() Report {
	slices.SortStableFunc(r.Skipped, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	r.Skipped = slices.Compact(r.Skipped)
	return r
}

// progress measures an upload by the bytes of its files.
type progress struct {
	show        func(done, total int64, text string)
	sizes       []int64
	done, total int64 // done leaves out the current file
	current     int   // from 1
	text        string
}

func newProgress(files []file, show func(done, total int64, text string)) progress {
	p := progress{show: show, sizes: make([]int64, len(files)+1)}
	for i, f := range files {
		if info, err := os.Stat(f.path); err == nil {
			p.sizes[i+1] = min(info.Size(), maxFileBytes)
			p.total += p.sizes[i+1]
		}
	}
	return p
}

func (p *progress) next(f file) {
	p.done += p.sizes[p.current]
	p.current++
	p.text = fmt.Sprintf("file %d of %d: %s", p.current, len(p.sizes)-1, f.source)
	p.update(0, 1)
}

// update shows progress, given how many of the current file's entries are sent.
func (p *progress) update(sent, entries int) {
	if p.show != nil && p.current > 0 {
		p.show(p.done+p.sizes[p.current]*int64(sent)/int64(max(entries, 1)), p.total, p.text)
	}
}
