//go:build unix

package tools

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Program { return Program{Argv: []string{"sh", "-c", script}} }

func TestInputAndOutput(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "echo.sh"), []byte("#!/bin/sh\ncat; echo \"$1\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	got, err := Program{Argv: []string{"./echo.sh", "$HOME *"}, Dir: dir}.Run(t.Context(), []byte("칠판 "))
	if want := "칠판 $HOME *\n"; string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestProgramNeedNotReadItsInput(t *testing.T) {
	if _, err := shell("true").Run(t.Context(), make([]byte, 1<<20)); err != nil {
		t.Error(err)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "not-for-programs")
	t.Setenv("TZ", "basic")
	t.Setenv("NAMED", "passed")
	t.Setenv("BOTH", "inherited")
	p := shell(`echo "${OPENAI_API_KEY-unset} $TZ $NAMED $BOTH ${ABSENT_HERE-unset}"`)
	p.InheritEnv, p.Env = []string{"NAMED", "BOTH", "ABSENT_HERE"}, []string{"BOTH=set"}
	got, err := p.Run(t.Context(), nil)
	if want := "unset basic passed set unset\n"; string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestFailures(t *testing.T) {
	for name, c := range map[string]struct {
		program Program
		want    string
	}{
		"exit code":    {shell("echo partial; echo disk full >&2; exit 7"), "sh: exit status 7: disk full"},
		"last words":   {shell("yes noise | head -n 50000 >&2; echo the cause >&2; exit 1"), "noise\nthe cause"},
		"missing":      {Program{Argv: []string{"no-such-program"}}, "not found"},
		"not UTF-8":    {shell(`printf '\377'`), "not UTF-8"},
		"output limit": {shell("yes"), "more than the limit of 16777216 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := c.program.Run(t.Context(), nil)
			if output != nil || err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 2*stderrTail {
				t.Errorf("got %d bytes and %v; want only a short error with %q", len(output), err, c.want)
			}
		})
	}
}

func TestNoPartOfAKeyReachesAnError(t *testing.T) {
	t.Setenv("KEY", strings.Repeat("Z", 40))
	for _, padding := range []int{0, stderrTail - 20} {
		p := shell(`printf %s "$KEY` + strings.Repeat(".", padding) + `" >&2; exit 1`)
		p.InheritEnv = []string{"KEY"}
		if _, err := p.Run(t.Context(), nil); err == nil || strings.Contains(err.Error(), "Z") || !strings.Contains(err.Error(), "$KEY") {
			t.Errorf("with %d bytes after the key: %v", padding, err)
		}
	}
}

// withChild returns a program whose child holds a pipe open for as long as it lives.
// The channels close when the child has started, and when it has died.
func withChild(t *testing.T, then string) (p Program, started, dead chan struct{}) {
	p = shell("exec 3>pipe; sleep 600 & exec 3>&-; " + then)
	p.Dir, started, dead = t.TempDir(), make(chan struct{}), make(chan struct{})
	path := filepath.Join(p.Dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	go func() {
		if pipe, err := os.Open(path); err == nil {
			defer pipe.Close()
			close(started)
			_, _ = io.Copy(io.Discard, pipe)
			close(dead)
		}
	}()
	return p, started, dead
}

func awaitDeath(t *testing.T, dead chan struct{}) {
	t.Helper()
	select {
	case <-dead:
	case <-time.After(time.Minute):
		t.Error("the child is still running")
	}
}

func TestTimeoutKillsChildren(t *testing.T) {
	t.Parallel()
	p, born, dead := withChild(t, "wait")
	// On a busy machine a short timeout may come before there is a child.
	for p.Timeout = 200 * time.Millisecond; p.Timeout < time.Minute; p.Timeout *= 2 {
		if _, err := p.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "past its timeout of "+p.Timeout.String()) {
			t.Fatalf("got %v, want a timeout", err)
		}
		select {
		case <-born:
			awaitDeath(t, dead)
			return
		default:
		}
	}
	t.Error("the child never started")
}

func TestCancelKillsChildren(t *testing.T) {
	t.Parallel()
	p, born, dead := withChild(t, "wait")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-born; cancel() }()
	if _, err := p.Run(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
	awaitDeath(t, dead)
}

func TestChildThatHoldsTheOutputIsKilled(t *testing.T) {
	t.Parallel()
	p, _, dead := withChild(t, "exit 0")
	if _, err := p.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "left a child running") {
		t.Errorf("got %v, want it to name the child", err)
	}
	awaitDeath(t, dead)
}
