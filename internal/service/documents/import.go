package documents

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
)

// Options say where [Import] and [Sync] write.
type Options struct {
	Board string
	Scope string // of every entry; a .jsonl line that names another is an error
	Wake  bool   // the entries wake the board's attached team

	// Progress, if set, is told how many bytes of the files are done.
	Progress func(done, total int64, text string)
}

// Import writes files, and the files in folders, to a board. A source is the
// slash path from the working directory, or absolute if it is not beneath it.
//
// Repeating an import adds nothing. An edited document replaces its passages,
// and nothing else is ever retracted. A file that cannot be read is listed in
// the report and is no error.
func Import(ctx context.Context, c *blackboard.Client, o Options, paths ...string) (Report, error) {
	var report Report
	files, err := findAll(ctx, paths, &report)
	if err != nil {
		return Report{}, err
	}
	u, err := newUpload(ctx, c, o, &report)
	if err != nil {
		return Report{}, err
	}
	err = u.importFiles(ctx, files)
	return report.sorted(), err
}

func (u *upload) importFiles(ctx context.Context, files []file) error {
	u.progress = newProgress(files, u.options.Progress)
	owners := u.keyOwners(ctx, files)
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		switch {
		case f.isExport():
			err = u.importExport(ctx, f)
		case f.holdsRecords():
			err = u.importRecords(ctx, f, owners)
		default:
			err = u.importDocument(ctx, f)
		}
		if err != nil {
			return err
		}
	}
	return u.flush(ctx)
}

// importDocument keeps the passages of a file that has become unreadable, and retracts
// those of one that has become empty.
func (u *upload) importDocument(ctx context.Context, f file) error {
	switch d, err := u.load(ctx, f); {
	case errors.Is(err, errEmpty):
		return u.remove(ctx, f.source)
	case err != nil, d == nil:
		return nil
	default:
		return u.replace(ctx, *d)
	}
}

// importRecords stores no protocol.Document for f, so a deleted line is not
// retracted. The board recognises unchanged lines by their keys.
func (u *upload) importRecords(ctx context.Context, f file, owners map[scopedKey]string) error {
	u.progress.next(f)
	d, err := f.read(ctx, u.reading)
	if err != nil {
		u.report.skipFile(f, err)
		return nil
	}
	u.report.Files++
	d.records = slices.DeleteFunc(d.records, func(e blackboard.Entry) bool {
		owner, owned := owners[keyOf(e)]
		return owned && owner != f.source
	})
	return u.add(ctx, d)
}

// keyOwners returns the last file that holds each key. Only that file writes
// it, or every repeat of the import would make new versions.
func (u *upload) keyOwners(ctx context.Context, files []file) map[scopedKey]string {
	files = slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.holdsRecords() || f.isExport() })
	owners := map[scopedKey]string{}
	for _, f := range files {
		if len(files) == 1 || ctx.Err() != nil {
			break
		}
		d, _ := f.read(ctx, u.reading) // importRecords reports the error
		for _, e := range d.records {
			owners[keyOf(e)] = f.source
		}
	}
	return owners
}

// Sync makes a board hold the files of a folder, or one file, and no others. A
// source is the slash path within the folder, or the file's base name.
//
// An unchanged file causes no write, an edited one replaces its entries, and
// one that is gone or unreadable is retracted. Several processes may sync one
// folder at once. A file that cannot be read is listed in the report and is no
// error.
func Sync(ctx context.Context, c *blackboard.Client, o Options, path string) (Report, error) {
	if err := CheckPaths(path); err != nil {
		return Report{}, err
	}
	source := "."
	if !isFolder(path) {
		source = filepath.Base(path)
	}
	var report Report
	files, err := find(ctx, path, source, &report)
	if err != nil {
		return Report{}, err
	}
	u, err := newUpload(ctx, c, o, &report)
	if err != nil {
		return Report{}, err
	}
	err = u.syncFiles(ctx, files)
	return report.sorted(), err
}

func (u *upload) syncFiles(ctx context.Context, files []file) error {
	u.reading.syncing = true
	u.progress = newProgress(files, u.options.Progress)
	gone := maps.Clone(u.states)
	recordsChanged := false

	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		d, err := u.load(ctx, f)
		if err == nil {
			delete(gone, f.source)
		}
		if d == nil {
			continue
		}
		recordsChanged = recordsChanged || f.holdsRecords()
		if err := u.replace(ctx, *d); err != nil {
			return err
		}
	}
	for _, source := range slices.Sorted(maps.Keys(gone)) {
		recordsChanged = recordsChanged || formatOf(source).records
		if err := u.remove(ctx, source); err != nil {
			return err
		}
	}
	if err := u.flush(ctx); err != nil {
		return err
	}
	if recordsChanged && u.report.Retracted+u.report.Replaced > 0 {
		return u.restoreRecords(ctx, files)
	}
	return nil
}

// restoreRecords writes the .jsonl files again. Their keys are not tied to a
// file, so one of them may just have retracted or replaced a line of another.
func (u *upload) restoreRecords(ctx context.Context, files []file) error {
	files = slices.DeleteFunc(files, func(f file) bool {
		return !f.holdsRecords() || slices.ContainsFunc(u.report.Skipped, func(s Skip) bool { return s.Path == f.source })
	})
	again := upload{client: u.client, options: u.options, reading: u.reading, report: &Report{}}
	err := again.importFiles(ctx, files)
	u.report.count(blackboard.Imported{Added: again.report.Added, Replaced: again.report.Replaced})
	return err
}
