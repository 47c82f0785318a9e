package eval

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/documents"
)

// An original is a text as the user gave it: a record, which is a line of JSON
// Lines or an entry of a file that is not prose, or a whole document. Labels
// point into originals, and so hold for chunks of any size.
type original struct {
	bb.Entry // of a document, only Source and Text
	document bool
}

// A span is a range of bytes in the text of an original.
type span struct {
	of         *original
	start, end int
}

func (o *original) whole() span { return span{o, 0, max(len(o.Text), 1)} } // a record may be all data

func (s span) overlaps(t span) bool { return s.of == t.of && s.start < t.end && t.start < s.end }

// lineStarts returns where each line starts, and then where the last ends.
func (o *original) lineStarts() []int {
	starts := []int{0}
	for line := range strings.Lines(o.Text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}

// A slot is what a key names on a board.
type slot struct{ scope, key string }

func slotOf(e bb.Entry) slot { return slot{e.Scope, e.Key} }

// readOriginals reads a file, or the files of a folder other than the questions.
func readOriginals(ctx context.Context, path, questions string) ([]*original, error) {
	dir, sources := filepath.Dir(path), []string{filepath.Base(path)}
	if isFolder(path) {
		var err error
		if sources, err = listSources(ctx, path, questions); err != nil {
			return nil, err
		}
		dir = path
	}
	var all []*original
	files := map[slot]string{}
	for _, source := range sources {
		file := filepath.Join(dir, source)
		originals, err := readFile(ctx, file, source)
		if err != nil {
			return nil, err
		}
		for _, o := range originals {
			if other := files[slotOf(o.Entry)]; other != "" && !o.document {
				return nil, bb.ErrInvalid.With("%s and %s both have the key %q; give each entry its own", other, file, o.Key)
			}
			files[slotOf(o.Entry)] = file
		}
		all = append(all, originals...)
	}
	if len(all) == 0 {
		return nil, bb.ErrInvalid.With("%s holds no entries", path)
	}
	return all, nil
}

// asSplit changes a record's text as documents.Split would, so that its pieces
// can be found in it.
var asSplit = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readFile(ctx context.Context, path, source string) (_ []*original, err error) {
	var entries []bb.Entry
	switch {
	case documents.IsProse(path):
		text, err := documents.ReadText(path)
		return []*original{{bb.Entry{Source: source, Text: text}, true}}, err
	case documents.IsJSONLines(path):
		entries, err = documents.ReadJSONLines(path)
	default:
		entries, err = documents.ReadFile(ctx, path, source)
	}
	originals := make([]*original, len(entries))
	for i, e := range entries {
		e.Text = asSplit.Replace(e.Text)
		originals[i] = &original{Entry: e}
	}
	return originals, err
}

// listSources has the folder imported to learn which of its files count, so that
// they are the very ones that run --docs would read.
func listSources(ctx context.Context, dir, questions string) (sources []string, err error) {
	err = onCoordinator(func(client *bb.Client) error {
		report, err := documents.Sync(ctx, client, documents.Options{Board: stageBoard}, dir)
		if err != nil {
			return err
		}
		isQuestions := func(source string) bool { return sameFile(filepath.Join(dir, source), questions) }
		for _, skip := range report.Skipped {
			if skip.Failed && !isQuestions(skip.Path) {
				return bb.ErrInvalid.With("%s:%s", filepath.Join(dir, skip.Path), strings.TrimPrefix(" "+skip.Reason, " "+skip.Path+":"))
			}
		}
		digests, err := protocol.Of(client).Documents(ctx, stageBoard, "")
		sources = slices.DeleteFunc(slices.Sorted(maps.Keys(digests)), isQuestions)
		return err
	})
	return sources, err
}

func sameFile(a, b string) bool {
	x, _ := os.Stat(a) // nil is the same as no file
	y, _ := os.Stat(b)
	return os.SameFile(x, y)
}
