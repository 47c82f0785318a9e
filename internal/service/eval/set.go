package eval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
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
	entriesFolder = "docs" // in place of the file
	questionsFile = "questions.jsonl"
)

// A Set is the labelled boards beneath one path.
type Set struct {
	name   string
	boards []*board
}

// A board is a group of entries, with the questions that are asked of that group only.
type board struct {
	name      string // the set's name, then the path within the set
	texts     []*sourceText
	questions []*question
}

// Find reads a folder that holds questions.jsonl beside entries.jsonl or a folder docs, or
// every such folder beneath it.
func Find(ctx context.Context, root string, encoding documents.Encoding) (Set, error) {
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
		if docs := filepath.Join(dir, entriesFolder); !exists(entries) && isFolder(docs) {
			entries = docs
		}
		b, err := readBoard(ctx, dir, entries, questions, encoding)
		set.boards = append(set.boards, b)
		return err
	})
	if err == nil && len(set.boards) == 0 {
		err = bb.ErrInvalid.With("there is no %s and %s in or beneath %s; for other files, use --entries and --questions", entriesFile, questionsFile, root)
	}
	return set, err
}

// Open reads a set of one board. Entries is a .jsonl file, a document, or a folder of them.
func Open(ctx context.Context, entries, questions string, encoding documents.Encoding) (Set, error) {
	b, err := readBoard(ctx, questions, entries, questions, encoding)
	return Set{questions, []*board{b}}, err
}

func readBoard(ctx context.Context, name, entries, questions string, encoding documents.Encoding) (*board, error) {
	if err := documents.CheckPaths(entries, questions); err != nil {
		return nil, err
	}
	texts, err := readTexts(ctx, entries, questions, encoding)
	if err != nil {
		return nil, err
	}
	b := &board{name: name, texts: texts}
	b.questions, err = readQuestions(questions, newLabelIndex(entries, texts))
	return b, err
}

// Sample passes over skip of the set's questions and keeps the next n, or with n zero the rest. It
// orders them by a hash of their text, so it keeps the same ones every time, and a larger
// sample includes a smaller one.
func (s Set) Sample(skip, n int) error {
	all := s.questions()
	if skip >= len(all) {
		return bb.ErrInvalid.With("--skip %d leaves no question of %s, which has %d", skip, s.name, len(all))
	}
	hashes := map[*question]string{}
	for _, q := range all {
		hashes[q] = fmt.Sprintf("%x", sha256.Sum256([]byte(q.text)))
	}
	slices.SortStableFunc(all, func(a, b *question) int { return strings.Compare(hashes[a], hashes[b]) })
	kept := all[skip:]
	if n > 0 {
		kept = kept[:min(n, len(kept))]
	}
	for _, b := range s.boards {
		b.questions = slices.DeleteFunc(b.questions, func(q *question) bool { return !slices.Contains(kept, q) })
	}
	return nil
}

// Contents count a set's questions, and those of them that have each optional field.
type Contents struct {
	Set                                                string
	Questions, WithEvidence, WithAnswers, WithCategory int
}

// Contents says what the set can be scored on. It counts only the questions that Sample kept.
func (s Set) Contents() Contents {
	all := s.questions()
	c := Contents{Set: s.name, Questions: len(all), WithEvidence: len(withEvidence(all))}
	for _, q := range all {
		if q.hasAnswers() {
			c.WithAnswers++
		}
		if q.category != "" {
			c.WithCategory++
		}
	}
	return c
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
		return slices.ContainsFunc(b.texts, func(o *sourceText) bool { return !o.document })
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

// A sourceText is a text as the user gave it, before chunking: a whole document, or a record
// (a line of JSON Lines, or an entry of a file that is not prose). Evidence labels point into
// these, so they stay valid for chunks of any size.
type sourceText struct {
	bb.Entry // a document has only Source and Text
	document bool
}

// A span is a range of bytes in a sourceText.
type span struct {
	of         *sourceText
	start, end int
}

func (o *sourceText) whole() span { return span{o, 0, max(len(o.Text), 1)} } // a record may have no text

func (s span) overlaps(t span) bool { return s.of == t.of && s.start < t.end && t.start < s.end }

// lineStarts returns where each line starts, and then where the last ends.
func (o *sourceText) lineStarts() []int {
	starts := []int{0}
	for line := range strings.Lines(o.Text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}

// A scopedKey identifies an entry on a board. Keys are unique only within a scope.
type scopedKey struct{ scope, key string }

func keyOf(e bb.Entry) scopedKey { return scopedKey{e.Scope, e.Key} }

// readTexts reads a file, or the files of a folder other than the questions.
func readTexts(ctx context.Context, path, questions string, encoding documents.Encoding) ([]*sourceText, error) {
	dir, sources := filepath.Dir(path), []string{filepath.Base(path)}
	if isFolder(path) {
		var err error
		if sources, err = listSources(ctx, path, questions, encoding); err != nil {
			return nil, err
		}
		dir = path
	}
	var all []*sourceText
	files := map[scopedKey]string{}
	for _, source := range sources {
		file := filepath.Join(dir, source)
		texts, err := readFile(ctx, file, source, encoding)
		if err != nil {
			return nil, err
		}
		for _, o := range texts {
			if other := files[keyOf(o.Entry)]; other != "" && !o.document {
				return nil, bb.ErrInvalid.With("%s and %s both have the key %q; give each entry its own", other, file, o.Key)
			}
			files[keyOf(o.Entry)] = file
		}
		all = append(all, texts...)
	}
	if len(all) == 0 {
		return nil, bb.ErrInvalid.With("%s holds no entries", path)
	}
	return all, nil
}

// normalizeNewlines does to a record what documents.Split would, so that the pieces from Split
// can be found in the record's text.
var normalizeNewlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readFile(ctx context.Context, path, source string, encoding documents.Encoding) (_ []*sourceText, err error) {
	var entries []bb.Entry
	switch {
	case documents.IsProse(path):
		text, err := documents.ReadText(path, encoding)
		return []*sourceText{{bb.Entry{Source: source, Text: text}, true}}, err
	case documents.IsJSONLines(path):
		entries, err = documents.ReadJSONLines(path, encoding)
	default:
		entries, err = documents.ReadFile(ctx, path, source, encoding)
	}
	texts := make([]*sourceText, len(entries))
	for i, e := range entries {
		e.Text = normalizeNewlines.Replace(e.Text)
		texts[i] = &sourceText{Entry: e}
	}
	return texts, err
}

// listSources returns the files of a folder that run --docs would read. To get exactly those,
// it imports the folder into a temporary coordinator.
func listSources(ctx context.Context, dir, questions string, encoding documents.Encoding) (sources []string, err error) {
	err = withTempCoordinator(func(client *bb.Client) error {
		report, err := documents.Sync(ctx, client, documents.Options{Board: entriesBoard, Encoding: encoding}, dir)
		if err != nil {
			return err
		}
		isQuestions := func(source string) bool { return sameFile(filepath.Join(dir, source), questions) }
		for _, skip := range report.Skipped {
			if skip.Failed && !isQuestions(skip.Path) {
				return bb.ErrInvalid.With("%s:%s", filepath.Join(dir, skip.Path), strings.TrimPrefix(" "+skip.Reason, " "+skip.Path+":"))
			}
		}
		records, err := protocol.Of(client).Documents(ctx, entriesBoard, "")
		for _, r := range records {
			if !isQuestions(r.Name) {
				sources = append(sources, r.Name)
			}
		}
		return err
	})
	return sources, err
}

func sameFile(a, b string) bool {
	x, _ := os.Stat(a) // SameFile is false for nil
	y, _ := os.Stat(b)
	return os.SameFile(x, y)
}
