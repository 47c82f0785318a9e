package eval

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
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
