package documents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

var (
	diffHeader = regexp.MustCompile(`(?m)^(\x1b\[[\d;]*m)?(diff --(git|cc|combined) |--- .*\n\+\+\+ .*\n@@ )`)
	// The parser would silently skip these.
	colouredHeader = regexp.MustCompile(`(?m)^\x1b\[[\d;]*mdiff --`)
	combinedHeader = regexp.MustCompile(`(?m)^diff --(cc|combined) `)
)

// diffText decodes a diff without validating it, since each file in it may have its
// own encoding.
func diffText(raw []byte, e Encoding) []byte {
	return bytes.ReplaceAll(withoutBOM(raw, e.decoder()), []byte("\r\n"), []byte("\n"))
}

func (s *Items) readDiff(f file) (itemList, error) {
	raw, err := readBytes(f.path, textFile, s.encoding)
	if err != nil {
		return itemList{}, err
	}
	return listOf(s.changedFiles(diffText(raw, s.encoding)))
}

// checkSecretChange applies the secret checks to a file's hunks and to both its names.
func checkSecretChange(f *gitdiff.File) error {
	var lines strings.Builder
	for _, hunk := range f.TextFragments {
		for _, line := range hunk.Lines {
			lines.WriteString(line.Line)
		}
	}
	if privateKey.MatchString(lines.String()) {
		return fmt.Errorf("%w: the change holds a private key", errSecret)
	}
	return cmp.Or(checkSecretName(f.OldName), checkSecretName(f.NewName))
}

// changedFiles returns an entry for each file of a diff, with that file as its source.
// It reports the secrets that it leaves out.
func (s *Items) changedFiles(text []byte) (entries []blackboard.Entry, err error) {
	defer recoverPanic(&err)
	if bytes.Count(text, []byte("\n")) > maxFileLines {
		return nil, errTooManyLines
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(text))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, content.ErrEmpty
	case colouredHeader.Match(text):
		return nil, errors.New("the diff is coloured; make it with --no-color")
	case combinedHeader.Match(text):
		return nil, errors.New("it is the combined diff of a merge; compare with one side, as in: git diff HEAD")
	case err != nil:
		return nil, fmt.Errorf("not a whole diff: %w", err)
	case len(files) == 0:
		return nil, errors.New("it changes no file; make it with git diff or diff -u")
	}
	for _, f := range files {
		source := cmp.Or(f.NewName, f.OldName)
		if err := checkSecretChange(f); err != nil {
			s.report.skip(source, err.Error())
			continue
		}
		f.BinaryFragment, f.ReverseBinaryFragment = nil, nil // useless to a model
		entries = append(entries, blackboard.Entry{Text: f.String(), Source: source})
	}
	return entries, nil
}
