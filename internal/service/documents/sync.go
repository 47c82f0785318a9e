package documents

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
)

// Sync makes a board hold the files of a folder, or one file, and no others. A
// source is the slash path within the folder, or the file's base name.
//
// An unchanged file causes no write, an edited one replaces its entries, and
// one that is gone or unreadable is retracted. Several processes may sync one
// folder at once. A file that cannot be read is listed in the report and is no
// error.
func Sync(ctx context.Context, c *blackboard.Client, o Options, path string) (Report, error) {
	if err := Check(path); err != nil {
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
	records := recordReader{scope: u.options.Scope, locate: true}
	u.meter = newMeter(files, u.options.Progress)
	gone := maps.Clone(u.stamps)
	recordsChanged := false

	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		d, err := u.load(ctx, f, records)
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
		recordsChanged = recordsChanged || formatOf(source) == jsonLines
		if err := u.remove(ctx, source); err != nil {
			return err
		}
	}
	if err := u.flush(ctx); err != nil {
		return err
	}
	if recordsChanged && u.report.Retracted+u.report.Replaced > 0 {
		return u.restoreRecords(ctx, recordFiles(files), records)
	}
	return nil
}

// restoreRecords writes the .jsonl files again. Their keys are not tied to a
// file, so one of them may just have retracted or replaced a line of another.
func (u *upload) restoreRecords(ctx context.Context, files []file, records recordReader) error {
	files = slices.DeleteFunc(files, func(f file) bool {
		return slices.ContainsFunc(u.report.Skipped, func(s Skip) bool { return s.Path == f.source })
	})
	again := upload{client: u.client, options: u.options, report: &Report{}}
	err := again.importFiles(ctx, files, records)
	u.report.count(blackboard.Imported{Added: again.report.Added, Replaced: again.report.Replaced})
	return err
}
