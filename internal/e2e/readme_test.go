//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestQuickStart(t *testing.T) {
	s := newSite(t)
	readme, err := os.ReadFile(filepath.Join(moduleRoot, "README.md"))
	must(t, err)
	must(t, os.CopyFS(filepath.Join(s.dir, "docs"), os.DirFS(filepath.Join(moduleRoot, "docs"))))

	line := match(t, string(readme), `^go run \./cmd/(coordinator run --docs docs .*)$`)
	s.shell(line).exits(0).prints(`^> `).prints(`^  \[e\d+\] docs/\S+\.md:\d+`).says("No model is set")
}
