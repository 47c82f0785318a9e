package eval

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/documents"
)

const (
	entriesFile   = "entries.jsonl"
	questionsFile = "questions.jsonl"
)

// A Set is the labelled boards beneath one path.
type Set struct {
	name   string
	boards []*board
}

// A board is entries, and the questions that are asked of them alone.
type board struct {
	name      string // the set's, then the folders that lead to it
	originals []*original
	questions []*question
}

// Find reads a folder that holds entries.jsonl and questions.jsonl, or every such
// folder beneath it.
func Find(ctx context.Context, root string) (Set, error) {
	if err := documents.CheckPaths(root); err != nil {
		return Set{}, err
	}
	if !isFolder(root) {
		return Set{}, bb.ErrInvalid.With("%s is a file; give its folder, or use --entries and --questions", root)
	}
	set := Set{name: filepath.Clean(root)}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		dir := filepath.Join(root, path)
		entries, questions := filepath.Join(dir, entriesFile), filepath.Join(dir, questionsFile)
		switch hidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
		case err != nil:
			return bb.ErrInvalid.With("cannot read %s: %v", dir, err)
		case hidden && d.IsDir():
			return fs.SkipDir
		case hidden, !exists(entries) && !exists(questions):
			return nil
		}
		b, err := readBoard(ctx, dir, entries, questions)
		set.boards = append(set.boards, b)
		return err
	})
	if err == nil && len(set.boards) == 0 {
		err = bb.ErrInvalid.With("there is no %s and %s in or beneath %s; for other files, use --entries and --questions", entriesFile, questionsFile, root)
	}
	return set, err
}

// Open reads a set of one board. Entries is a .jsonl file, a document, or a folder of them.
func Open(ctx context.Context, entries, questions string) (Set, error) {
	b, err := readBoard(ctx, questions, entries, questions)
	return Set{questions, []*board{b}}, err
}

func readBoard(ctx context.Context, name, entries, questions string) (*board, error) {
	if err := documents.CheckPaths(entries, questions); err != nil {
		return nil, err
	}
	originals, err := readOriginals(ctx, entries, questions)
	if err != nil {
		return nil, err
	}
	b := &board{name: name, originals: originals}
	b.questions, err = readQuestions(questions, newCatalogue(entries, originals))
	return b, err
}

// Sample keeps n of the set's questions. It goes by a hash of their text, so it
// keeps the same ones every time, and a larger sample holds a smaller.
func (s Set) Sample(n int) {
	all := s.questions()
	lots := map[*question][sha256.Size]byte{}
	for _, q := range all {
		lots[q] = sha256.Sum256([]byte(q.text))
	}
	slices.SortStableFunc(all, func(a, b *question) int {
		x, y := lots[a], lots[b]
		return slices.Compare(x[:], y[:])
	})
	kept := all[:min(n, len(all))]
	for _, b := range s.boards {
		b.questions = slices.DeleteFunc(b.questions, func(q *question) bool { return !slices.Contains(kept, q) })
	}
}

func (s Set) questions() []*question {
	var all []*question
	for _, b := range s.boards {
		all = append(all, b.questions...)
	}
	return all
}

func (s Set) hasRecords() bool {
	return slices.ContainsFunc(s.boards, func(b *board) bool {
		return slices.ContainsFunc(b.originals, func(o *original) bool { return !o.document })
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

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
