//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is only ever used up by a test that fails.
const patience = 2 * time.Minute

// A site is a working directory and an environment in which to run commands.
type site struct {
	t   *testing.T
	dir string
	env []string
}

// newSite returns an empty site, and makes the test parallel.
func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	return site{t, t.TempDir(), environment(t)}
}

// with returns the same directory with more variables, each as NAME=value.
func (s site) with(variables ...string) site {
	s.env = slices.Concat(s.env, variables)
	return s
}

func (s site) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
}

// run runs a coordinator command that must succeed, and returns its standard output.
func (s site) run(args ...string) string {
	s.t.Helper()
	return s.start("coordinator", args...).exits(0).stdout.String()
}

// serve starts a coordinator and waits until it answers.
func (s site) serve(args ...string) *process {
	s.t.Helper()
	return s.start("coordinator", append([]string{"serve"}, args...)...).says("serving")
}

// list runs a coordinator command with --json, and decodes its lines.
func list[T any](s site, args ...string) []T {
	s.t.Helper()
	var records []T
	for line := range strings.Lines(s.run(append(args, "--json")...)) {
		records = append(records, decode[T](s.t, line))
	}
	return records
}

func decode[T any](t *testing.T, line string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(line), &value); err != nil {
		t.Fatalf("decode %q: %v", line, err)
	}
	return value
}

// eventually waits until a condition holds.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// match requires text to match a pattern in which ^ and $ are those of lines. It
// returns the last group.
func match(t *testing.T, text, pattern string) string {
	t.Helper()
	groups := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if groups == nil {
		t.Fatalf("no match for %#q in:\n%s", pattern, text)
	}
	return groups[len(groups)-1]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
