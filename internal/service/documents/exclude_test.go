package documents

import (
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/blackboard"
)

func TestFoldersHonourGitignore(t *testing.T) {
	kept := []string{"a.md", "b1", "cache/keep.md", "deep/top.md", "inner/a.log", "keep.log", "only/x/a.md", "sub/a.log", "sub/build"}
	left := []string{"#hash", "a.log", "b{1,2}", "build/keep.log", "cache/a.md", "deep/a.log", "excluded", "only/x/a.txt", "sub/b.log", "top.md"}
	dir := folder(t,
		".gitignore", "*.md\n", // above the repository
		"repo/.git/info/exclude", "excluded\n",
		"repo/.gitignore", "\ufeff# logs\r\n*.log \r\n!keep.log\r\nbuild/\r\n/docs/top.md\r\n!deep/\r\n",
		"repo/docs/.gitignore", "# caf\xe9\n\\#hash\nb{1,2}\ncache/**\n!cache/keep.md\n[broken\n",
		"repo/docs/sub/.gitignore", "!a.log",
		"repo/docs/only/.gitignore", "*\n!*/\n!*.md",
		"repo/docs/inner/.git/HEAD", "a repository of its own")
	docs := filepath.Join(dir, "repo", "docs")
	for _, name := range append(left, kept...) {
		write(t, docs, name, "text")
	}
	files, err := find(t.Context(), docs, ".", &Report{})
	must(t, err)
	var got []string
	for _, f := range files {
		got = append(got, f.source)
	}
	if diff := gocmp.Diff(kept, got); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsStayOutEvenIfNamed(t *testing.T) {
	opening := "-----BEGIN PRIVATE " + "KEY-----"
	f := start(t, ".env", "A=1", "prod.env", "A=1", "id_rsa", "key",
		"account.json", "{\n"+`"key": "`+opening+`\n`+strings.Repeat("A", 64)+`"}`,
		"manual.md", "A key opens with "+opening)
	f.equal(Report{Files: 1, FilesImported: counts(blackboard.Imported{Added: 1}), Skipped: []Skip{
		{Path: ".env", Reason: "looks like a secret by its name"},
		{Path: "account.json", Reason: "looks like a secret: line 2 starts a private key"},
		{Path: "id_rsa", Reason: "looks like a secret by its name"},
		{Path: "prod.env", Reason: "looks like a secret by its name"},
	}}, f.importTo("", "."))
	f.equal([]Skip{{Path: ".env", Reason: "looks like a secret by its name", Failed: true}}, f.importTo("", ".env").Skipped)
	f.holds("manual.md:1 A key opens with " + opening)
}
