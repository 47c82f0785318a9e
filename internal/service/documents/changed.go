package documents

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func stampOf(files []file) string {
	hash := sha256.New()
	for _, f := range files {
		if info, err := os.Stat(f.path); err == nil {
			fmt.Fprintln(hash, f.source, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

// Unsynced returns the files that [Sync] would read again or retract. It writes nothing, and
// passes over the files that the board lacks, since nothing on it can rest on those.
func Unsynced(ctx context.Context, c *blackboard.Client, o Options, path string) (names []string, _ error) {
	files, err := findToSync(ctx, path, new(Report))
	if err != nil {
		return nil, err
	}
	records, err := protocol.Of(c).Documents(ctx, o.Board, o.Scope)
	if err != nil {
		return nil, err
	}
	found := map[string]file{}
	for _, f := range files {
		found[f.source] = f
	}
	for _, record := range records {
		if statOf(found[record.Name].path, time.Now()).vouchesFor(record, o.Encoding) {
			continue
		}
		text, err := found[record.Name].load(o.Encoding)
		if err != nil || !isDigestOf(record.Digest, text) && parseState(record.Digest).digest != unfinished {
			names = append(names, record.Name)
		}
	}
	return names, ctx.Err()
}

// findToSync names the files at path as [Sync] does.
func findToSync(ctx context.Context, path string, report *Report) ([]file, error) {
	if err := CheckPaths(path); err != nil {
		return nil, err
	}
	source := "."
	if !isFolder(path) {
		source = filepath.Base(path)
	}
	return find(ctx, path, source, report)
}

// An Edit is a difference between a run's items and their files. What is new has no Old, and what is gone no New.
type Edit struct{ Old, New blackboard.Entry }

// EditsSince compares the items with those of a run. For a document it gives the passages that differ, and not the whole.
func (s *Items) EditsSince(ctx context.Context, c *blackboard.Client, run blackboard.Run) (edits []Edit, _ error) {
	had, err := itemsOf(ctx, c, run)
	if err != nil {
		return nil, err
	}
	var added []blackboard.Entry
	for _, f := range s.files {
		err := s.read(ctx, f).each(func(it item) error {
			if old, found := had[it.Key]; found {
				edits = append(edits, differences(old.passages, it.passages)...)
				delete(had, it.Key)
			} else {
				added = append(added, it.Entry)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var gone []blackboard.Entry
	for _, it := range slices.SortedFunc(maps.Values(had), func(a, b item) int { return int(a.ID) - int(b.ID) }) {
		gone = append(gone, it.Entry)
	}
	return append(edits, pairBySource(gone, added)...), ctx.Err()
}

// itemsOf returns a run's items by their keys.
func itemsOf(ctx context.Context, c *blackboard.Client, run blackboard.Run) (map[string]item, error) {
	items := map[string]item{}
	kinds := []string{blackboard.KindItem, blackboard.KindPassage}
	for e, err := range c.Entries(ctx, blackboard.Filter{Board: run.Board, After: uint64(run.ID), Kinds: kinds, History: true}) {
		if err != nil {
			return nil, err
		}
		if of, key := access.ItemOf(e.Scope); of == run.ID && e.Task == 0 {
			it := items[key]
			if e.Run == run.ID {
				it.Entry = e
			} else {
				it.passages = append(it.passages, e)
			}
			items[key] = it
		}
	}
	return items, nil
}

// differences pairs the passages of one file that the other version lacks.
func differences(was, now []blackboard.Entry) []Edit {
	without := func(entries, others []blackboard.Entry) []blackboard.Entry {
		left := map[string]int{}
		for _, e := range others {
			left[e.Title+"\x00"+e.Content()]++
		}
		return slices.DeleteFunc(slices.Clone(entries), func(e blackboard.Entry) bool {
			left[e.Title+"\x00"+e.Content()]--
			return left[e.Title+"\x00"+e.Content()] >= 0
		})
	}
	return pairBySource(without(was, now), without(now, was))
}

// pairBySource pairs what is gone with what is new in the same file, in order.
func pairBySource(gone, added []blackboard.Entry) (edits []Edit) {
	bySource := map[string][]blackboard.Entry{}
	for _, e := range added {
		bySource[e.Source] = append(bySource[e.Source], e)
	}
	for _, e := range gone {
		edit := Edit{Old: e}
		if next := bySource[e.Source]; len(next) > 0 {
			edit.New, bySource[e.Source] = next[0], next[1:]
		}
		edits = append(edits, edit)
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		for _, e := range bySource[source] {
			edits = append(edits, Edit{New: e})
		}
	}
	return edits
}
