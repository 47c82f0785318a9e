//go:build unix

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var rewrite = flag.Bool("rewrite", false, "put the real output into the pages that are walked through")

var (
	// A step is a command on the page and the output beneath it.
	step = regexp.MustCompile("(?ms)^```console\n\\$ ([^\n]*)\n(.*?)^```$")
	// Only these differ from one walk to the next.
	duration = regexp.MustCompile(`\b\d+\.\ds\b`)
	date     = regexp.MustCompile(`\b\d{4}-\d\d-\d\d\b`)
	// A duration of ten seconds widens its column.
	slow   = regexp.MustCompile(`\b\d\d+\.\ds\b`)
	spaces = regexp.MustCompile(` +`)
)

func TestDebuggingWalkThrough(t *testing.T) { walkThrough(t, "guides/debugging.md") }
func TestRerunWalkThrough(t *testing.T)     { walkThrough(t, "guides/rerun.md") }

// walkThrough runs the commands of a page in examples/debugging, and compares what they print.
func walkThrough(t *testing.T, name string) {
	s := newSite(t)
	example, path := filepath.Join(moduleRoot, "examples", "debugging"), filepath.Join(moduleRoot, "docs", name)
	page, err := os.ReadFile(path)
	must(t, err)
	must(t, os.CopyFS(s.dir, os.DirFS(example)))

	compile := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(s.dir, "stand-in"), "./model")
	compile.Dir = example
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("build the stand-in model: %v\n%s", err, output)
	}
	const serving = `^serving at (\S+)\n`
	s = s.with("STAND_IN_URL=" + match(t, s.shell("./stand-in -listen 127.0.0.1:0").prints(serving).stdout.String(), serving))

	if steps := len(step.FindAll(page, -1)); steps == 0 || steps != strings.Count(string(page), "\n$ ") {
		t.Fatal("each command of the page needs a console block of its own")
	}
	walked := step.ReplaceAllStringFunc(string(page), func(block string) string {
		line := step.FindStringSubmatch(block)[1]
		p := s.shell(line)
		eventually(t, line+" to end", p.ended)
		return "```console\n$ " + line + "\n" + p.stdout.String() + "```"
	})
	if *rewrite {
		must(t, os.WriteFile(path, []byte(walked), 0o600))
		return
	}
	mask := func(text string) []string {
		if slow.MatchString(walked) {
			text = spaces.ReplaceAllString(text, " ")
		}
		return strings.Split(duration.ReplaceAllString(date.ReplaceAllString(text, "DATE"), "0.0s"), "\n")
	}
	if diff := cmp.Diff(mask(string(page)), mask(walked)); diff != "" {
		t.Errorf("docs/%s has drifted (-page +real). If the real output is right, test with -rewrite and read the prose again.\n%s", name, diff)
	}
}
