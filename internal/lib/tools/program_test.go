//go:build unix

package tools

import (
	"context"
	"errors"
	"fmt"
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

func TestAProgramThatEndsMayLeaveAChild(t *testing.T) {
	p := shell(`mkfifo in out; (read -r word <in; echo "$word" >out) >/dev/null 2>&1 &`)
	p.Dir = t.TempDir()
	if _, err := p.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	ask := shell("echo alive >in; cat out")
	ask.Dir, ask.Timeout = p.Dir, time.Minute
	if got, err := ask.Run(t.Context(), nil); string(got) != "alive\n" {
		t.Errorf("the child said %q, %v", got, err)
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

// kindOf names the class of a call's error.
func kindOf(err error) string {
	switch unknown, unstarted := errors.Is(err, ErrUnknownOutcome), errors.Is(err, ErrNotStarted); {
	case err == nil:
		return "ok"
	case unknown && unstarted:
		return "both"
	case unknown:
		return "unknown"
	case unstarted:
		return "not started"
	}
	return "failed"
}

func TestCall(t *testing.T) {
	t.Setenv("PLACE", "a-long-value")
	for script, want := range map[string]struct{ output, kind, err string }{
		`printf '  a\n\n'; echo noise >&2`:           {"  a\n\n", "ok", "<nil>"},
		`printf 'a\377b'`:                            {"a\uFFFDb", "ok", "<nil>"},
		`echo $PLACE`:                                {"$PLACE\n", "ok", "<nil>"},
		`printf '\tFAIL\377\n'; exit 1`:              {"\tFAIL\uFFFD\n", "failed", "sh: exit status 1"},
		`echo " $PLACE" >&2; exit 2`:                 {" $PLACE\n", "failed", "sh: exit status 2"},
		`echo $PLACE; printf no >&2; exit 1`:         {"standard error:\nno\nstandard output:\n$PLACE\n", "failed", "sh: exit status 1"},
		`echo a; echo longer >&2; exit 1`:            {"standard output:\na\nstandard error:\nlonger\n", "failed", "sh: exit status 1"},
		`echo half; kill -9 $$`:                      {"half\n", "unknown", "sh: signal: killed"},
		`exec 2>/dev/null; sh -c 'kill $$'; exit $?`: {"", "unknown", "sh: exit status 143"},
		`exit 137`: {"", "unknown", "sh: exit status 137"},
		`exit 129`: {"", "failed", "sh: exit status 129"},
		`exit 255`: {"", "failed", "sh: exit status 255"},
	} {
		p := shell(script)
		p.InheritEnv = []string{"PLACE"}
		if output, err := p.Call(t.Context(), nil); output != want.output || kindOf(err) != want.kind || fmt.Sprint(err) != want.err {
			t.Errorf("%s: got %q, %s, %v; want %q", script, output, kindOf(err), err, want)
		}
	}
}

func TestRunTakesAnyExitStatusForAFailure(t *testing.T) {
	if _, err := shell("exit 137").Run(t.Context(), nil); kindOf(err) != "failed" {
		t.Errorf("got %s: %v", kindOf(err), err)
	}
}

func TestCallThatCannotStart(t *testing.T) {
	if _, err := (Program{Argv: []string{"no-such-program"}}).Call(t.Context(), nil); kindOf(err) != "not started" {
		t.Errorf("a missing program: %s, %v", kindOf(err), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := shell("true").Call(ctx, nil); kindOf(err) != "not started" {
		t.Errorf("a context that has ended: %s, %v", kindOf(err), err)
	}
}

func TestCallCutsLongStreamsWithoutShowingPartOfAKey(t *testing.T) {
	t.Setenv("KEY", strings.Repeat("Z", 40))
	p := shell(fmt.Sprintf(`{ printf $KEY; yes | head -c %d; } >&2; exit 1`, stderrKept-20))
	p.InheritEnv = []string{"KEY"}
	output, _ := p.Call(t.Context(), nil)
	if output != "(the start of standard error was dropped)\n"+strings.Repeat("y\n", stderrKept/2-10) {
		t.Errorf("got %d bytes of stderr: %.80q", len(output), output)
	}
	p.Argv[2] = fmt.Sprintf(`yes | head -c %d; printf $KEY`, maxOutput-20)
	output, err := p.Call(t.Context(), nil)
	if len(output) != maxOutput-20 || kindOf(err) != "unknown" || !errors.Is(err, errOutputLimit) {
		t.Errorf("got %d bytes of stdout, and %v", len(output), err)
	}
}

func TestInterruptedCallKeepsItsOutput(t *testing.T) {
	t.Parallel()
	p, born, _ := withChild(t, "wait")
	p.Argv[2] = "echo half; " + p.Argv[2]
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-born; cancel() }()
	if output, err := p.Call(ctx, nil); output != "half\n" || kindOf(err) != "unknown" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestCallThatLeavesAChildSucceeds(t *testing.T) {
	t.Parallel()
	p, _, dead := withChild(t, "echo done")
	if output, err := p.Call(t.Context(), nil); output != "done\n" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
	awaitDeath(t, dead)
}

func TestCallThatExitsAsItsContextEndsSucceeds(t *testing.T) {
	t.Parallel()
	// The pipe closes when the shell exits, and the child keeps the call waiting.
	p, _, exited := withChild(t, "")
	p.Argv[2] = "sleep 600 & exec 3>pipe; echo done"
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-exited; cancel() }()
	if output, err := p.Call(ctx, nil); output != "done\n" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
}
