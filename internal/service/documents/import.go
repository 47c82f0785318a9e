package documents

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// Options say how [Import] and [Sync] read, and where they write.
type Options struct {
	Board    string
	Scope    string // of every entry; a .jsonl line that names another is an error
	Wake     bool   // the entries wake the board's attached team; implies Keep
	Keep     bool   // Import leaves the files that have left a folder
	Encoding Encoding

	// Progress, if set, is told how many bytes of the files are done.
	Progress func(done, total int64, text string)

	now time.Time // when the files are looked at; default: the present
}

// Import writes files, and the files in folders, to a board. A source is the
// slash path from the working directory, or absolute if it is not beneath it,
// unless the board knows the file by another name or the name by another file.
//
// Repeating an import adds nothing. An edited document replaces the passages that
// changed, and a file that has left a folder is retracted. A file that cannot be read
// stays as it was, is listed in the report, and is no error.
func Import(ctx context.Context, c *blackboard.Client, o Options, paths ...string) (Report, error) {
	var before protocol.FilesImported
	for {
		report, err := importOnce(ctx, c, o, paths)
		report.count(before)
		if !errors.Is(err, blackboard.ErrConflict) {
			return report.sorted(), err
		}
		before = report.FilesImported // another import has just taken one of the names
	}
}

func importOnce(ctx context.Context, c *blackboard.Client, o Options, paths []string) (report Report, _ error) {
	files, err := findAll(ctx, ".", paths, &report)
	if err != nil {
		return Report{}, err
	}
	u, err := newUpload(ctx, c, o, &report)
	if err != nil {
		return Report{}, err
	}
	names := newNamer(u.records, o.Encoding)
	if report.Notes, err = names.assign(files); err != nil {
		return Report{}, err
	}
	var gone []string
	if !o.Keep && !o.Wake {
		if gone, err = names.goneFrom(paths, report.Skipped); err != nil {
			return Report{}, err
		}
	}
	err = u.write(ctx, files, gone)
	return report, err
}

// Sync makes a board hold the files of a folder, or one file, and no others. A
// source is the slash path within the folder, or the file's base name.
//
// An unchanged file changes no entry, an edited one replaces the entries that changed,
// and one that is gone or unreadable is retracted. Several processes may sync one
// folder at once. A file that cannot be read is listed in the report and is no
// error.
func Sync(ctx context.Context, c *blackboard.Client, o Options, path string) (Report, error) {
	var report Report
	files, err := findToSync(ctx, path, &report)
	if err != nil {
		return Report{}, err
	}
	u, err := newUpload(ctx, c, o, &report)
	if err != nil {
		return Report{}, err
	}
	u.reading.syncing = true
	gone := maps.Clone(u.records)
	for _, f := range files {
		delete(gone, f.source)
	}
	err = u.write(ctx, files, slices.Sorted(maps.Keys(gone)))
	return report.sorted(), err
}

// write uploads the files, and then retracts those that are gone.
func (u *upload) write(ctx context.Context, files []file, gone []string) (err error) {
	if u.retracted, err = u.retractedIn(ctx, gone); err != nil {
		return err
	}
	u.progress = newProgress(files, u.options.Progress)
	owners := u.keyOwners(ctx, files, gone)
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		u.progress.next(f)
		if err := u.writeFile(ctx, f, owners); err != nil {
			return err
		}
	}
	for _, source := range gone {
		if err := u.remove(ctx, source, "is no longer in its folder"); err != nil {
			return err
		}
	}
	return u.flush(ctx)
}

func (u *upload) writeFile(ctx context.Context, f file, owners keyOwners) error {
	if u.isExport(f) {
		return u.importExport(ctx, f)
	}
	stat := statOf(f.path, u.options.now)
	digest, text, err := u.digest(f, stat)
	if err != nil {
		return u.skip(ctx, f, err)
	}
	if digest == u.stateOf(f.source).digest && (!f.holdsRecords() || owners == nil) {
		u.report.Files++
		u.report.UnchangedFiles++
		return u.updateRecord(ctx, f, digest, stat)
	}
	if text == "" { // it has not changed, but another may have handed it a key
		if text, err = f.load(u.options.Encoding); err != nil {
			return u.skip(ctx, f, err)
		}
		digest = digestOf(text, u.options.Encoding)
	}

	var before earlier
	if !f.holdsRecords() {
		if before, err = u.readEarlier(ctx, f.source); err != nil {
			return err
		}
	}
	d, err := parse(ctx, f.source, text, before, u.reading)
	gone := before.match(f.source, d.chunks)
	if err = cmp.Or(err, d.checkKeys()); err != nil {
		return cmp.Or(ctx.Err(), u.skip(ctx, f, err))
	}
	u.report.skipParts(d)
	u.report.Files++
	switch {
	case f.holdsRecords():
		return u.writeRecords(ctx, f, d, digest, stat, owners)
	case d.unreadable != nil:
		digest = unfinished // so that the next import reports it again
	}
	if err := u.replace(ctx, f, d, replacement{digest: digest, stat: stat}); err != nil {
		return err
	}
	if _, recorded := u.records[f.source]; !recorded && gone != nil { // they came from an export
		u.queueRecords(dropping(f.source, u.options.Scope, gone...))
	}
	return nil
}

// updateRecord notes where an unchanged file is now, and its stat.
func (u *upload) updateRecord(ctx context.Context, f file, digest string, stat fileStat) error {
	record := u.records[f.source]
	if f.location != record.Path {
		return u.replace(ctx, f, document{}, replacement{digest: digest, stat: stat, keep: true})
	}
	if seal := stat.seal(digest, u.options.Encoding); seal != "" && seal != record.Stat {
		u.queueRecords(protocol.DocumentWrite{Document: protocol.Document{Name: f.source, Stat: seal}, Scope: u.options.Scope, Keep: true})
	}
	if u.bytes < batchBytes {
		return nil
	}
	return u.flush(ctx)
}

// skip reports a file that gave no entries. What it gave before is retracted if it is now empty,
// or of a format that an earlier version took for text. Import keeps it otherwise.
func (u *upload) skip(ctx context.Context, f file, cause error) error {
	u.report.skipFile(f, cause)
	if u.reading.syncing || errors.Is(cause, errUnsupported) || errors.Is(cause, content.ErrEmpty) && !f.holdsRecords() {
		return u.remove(ctx, f.source, "was skipped")
	}
	return nil
}
