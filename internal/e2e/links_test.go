package e2e

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

const manualIndex = "docs/README.md"

var (
	repository  = os.DirFS("../..")
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	// A page as a comment or a message names it.
	pageName = regexp.MustCompile(`\bdocs/(guides|reference|development)/[\w-]+\.md`)
)

// outline returns a Markdown file's links into the repository, as paths from its root, and the anchors that
// GitHub gives its headings.
func outline(t *testing.T, name string) (links, anchors []string) {
	source, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	addLink := func(target string) {
		if strings.HasPrefix(target, "#") {
			links = append(links, name+target)
		} else if !strings.Contains(target, "://") {
			links = append(links, path.Join(path.Dir(name), target))
		}
	}
	repeats := map[string]int{}
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			addLink(string(node.Destination))
		case *ast.Image:
			addLink(string(node.Destination))
		case *ast.Heading:
			anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), ""), " ", "-")
			if repeats[anchor]++; repeats[anchor] > 1 {
				anchor += "-" + strconv.Itoa(repeats[anchor]-1)
			}
			anchors = append(anchors, anchor)
		}
		return ast.WalkContinue, nil
	})
	return links, anchors
}

// filesMatching returns the files of the repository whose paths match, apart from hidden folders and test data.
func filesMatching(t *testing.T, pattern string) (names []string) {
	wanted := regexp.MustCompile(pattern)
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case !entry.IsDir() && wanted.MatchString(name):
			names = append(names, name)
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found no file that matches %s: %v", pattern, err)
	}
	return names
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	links, anchors := map[string][]string{}, map[string][]string{}
	for _, name := range filesMatching(t, `^(README|CHANGELOG|(docs|examples)/.*|clients/python/README)\.md$`) {
		links[name], anchors[name] = outline(t, name)
	}
	for _, name := range filesMatching(t, `^((bench|blackboard|cmd|configs|examples|internal|roles|scripts)/.*|compose)\.(go|py|sh|yaml)$`) {
		source, err := fs.ReadFile(repository, name)
		if err != nil {
			t.Fatal(err)
		}
		links[name] = pageName.FindAllString(string(source), -1)
	}
	for name, targets := range links {
		for _, target := range targets {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := fs.Stat(repository, file); err != nil || anchor != "" && !slices.Contains(anchors[file], anchor) {
				t.Errorf("%s leads to %s, which does not exist", name, target)
			}
		}
	}
}

func TestDocsIndexListsEveryPage(t *testing.T) {
	links, _ := outline(t, manualIndex)
	for _, name := range filesMatching(t, `^docs/.*\.md$`) {
		if name != manualIndex && !slices.Contains(links, name) {
			t.Errorf("%s has no link to %s", manualIndex, name)
		}
	}
}
