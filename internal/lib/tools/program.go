package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// maxOutput bounds what one run may print.
	maxOutput = 16 << 20
	// stderrTail is how much of a failed program's stderr its error quotes.
	stderrTail = 600
	// stderrKept is how much of it a failed call returns.
	stderrKept = 64 << 10
)

var errOutputLimit = fmt.Errorf("it printed more than the limit of %d bytes", maxOutput)

// baseEnv names the variables that programs need in order to run at all.
var baseEnv = []string{
	"PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
}

// A Program is a command line and its environment. It runs with no shell, with
// only the variables named here, and limits on its time and output.
type Program struct {
	Argv       []string
	Dir        string        // where it runs, and where a relative Argv[0] starts
	InheritEnv []string      // names of variables that it inherits, beyond baseEnv
	Env        []string      // NAME=value
	Timeout    time.Duration // of Run and Call; zero means none
}

// Find reports whether there is such a program to run.
func (p Program) Find() error {
	path := p.Argv[0]
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
	}
	_, err := exec.LookPath(path)
	return err
}

// command prepares the program. When ctx ends it is killed, with its children.
func (p Program) command(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Dir, cmd.Env = p.Dir, []string{}
	for _, name := range slices.Concat(baseEnv, p.InheritEnv) {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, p.Env...)
	cmd.WaitDelay = time.Second // for a child that it left behind with its output open
	setProcessGroup(cmd)
	return cmd
}

// Run gives the program its input and returns its output, which is UTF-8. Any
// exit but zero is an error that ends with the tail of its stderr.
// If the program did not end by itself, the error matches [ErrUnknownOutcome].
func (p Program) Run(ctx context.Context, input []byte) ([]byte, error) {
	e := p.execute(ctx, input)
	switch {
	case e.err != nil:
		return nil, p.failure(e.err, &e.stderr)
	case !utf8.Valid(e.stdout.data):
		return nil, fmt.Errorf("%s printed bytes that are not UTF-8", p.Argv[0])
	}
	return []byte(p.hide(string(e.stdout.data), secretName.MatchString)), nil
}

// Call runs the program as a tool. Its output is redacted and made valid UTF-8.
//
// Exit status 0 within the output limit is always a success, since a call that
// failed may be run again. The output is then stdout. After a failure it is both
// streams, and the error says only how the program ended. The error may match
// [ErrNotStarted] or [ErrUnknownOutcome].
func (p Program) Call(ctx context.Context, input []byte) (output string, err error) {
	e := p.execute(ctx, input)
	stdout := p.Redact(string(e.stdout.data))
	if e.stdout.full {
		stdout = p.trimCutValue(stdout, false)
	} else if e.status == 0 {
		return strings.ToValidUTF8(stdout, "\uFFFD"), nil
	}
	if reportsSignal(e.status) {
		e.err = unknownOutcome{e.err}
	}
	stderr, dropped := p.redactTail(&e.stderr)
	if dropped {
		stderr = "(the start of standard error was dropped)\n" + stderr
	}
	return strings.ToValidUTF8(joinStreams(stdout, stderr), "\uFFFD"), fmt.Errorf("%s: %w", p.Argv[0], e.err)
}

// joinStreams puts the shorter stream first, so that an excerpt of the start shows both.
func joinStreams(stdout, stderr string) string {
	if stdout == "" || stderr == "" {
		return stdout + stderr
	}
	first, second := "standard output:\n"+stdout, "standard error:\n"+stderr
	if len(stderr) < len(stdout) {
		first, second = second, first
	}
	return strings.TrimSuffix(first, "\n") + "\n" + second
}

// An execution is what a program printed, and how it ended.
type execution struct {
	stdout limitWriter
	stderr tailWriter
	status int   // -1 if it did not start, or a signal ended it
	err    error // may be set at status 0: for a child left behind, or a context that ended too
}

func (p Program) execute(ctx context.Context, input []byte) *execution {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if p.Timeout > 0 {
		timer := time.AfterFunc(p.Timeout, func() { stop(timedOut(p.Timeout)) })
		defer timer.Stop()
	}
	e := &execution{status: -1, stdout: limitWriter{onLimit: func() { stop(errOutputLimit) }}}
	cmd := p.command(ctx)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &e.stdout, &e.stderr

	ended, err := start(cmd)
	if err != nil {
		e.err = notStarted{cmp.Or(context.Cause(ctx), err)}
		return e
	}
	defer ended()
	if e.err = cmd.Wait(); errors.Is(e.err, exec.ErrWaitDelay) {
		_ = cmd.Cancel() // the child may have ended by now
		e.err = errors.New("it left a child running that holds its output open")
	}
	e.status = cmd.ProcessState.ExitCode()
	if cause := context.Cause(ctx); cause != nil {
		e.err = unknownOutcome{cause}
	} else if e.status < 0 {
		e.err = unknownOutcome{e.err}
	}
	return e
}

// reportsSignal reports whether status is 128 plus a signal, with which a shell exits
// when its child is killed. 129 is left out: git exits with it for a wrong flag.
func reportsSignal(status int) bool { return 130 <= status && status <= 128+31 }

// failure names the program, and adds the tail of its stderr.
func (p Program) failure(err error, stderr *tailWriter) error {
	if said := p.lastWords(stderr); said != "" {
		return fmt.Errorf("%s: %w: %s", p.Argv[0], err, said)
	}
	return fmt.Errorf("%s: %w", p.Argv[0], err)
}

// lastWords returns as much of a stream's end as an error quotes.
func (p Program) lastWords(stream *tailWriter) string {
	said, _ := p.redactTail(stream)
	said = strings.TrimSpace(said)
	return strings.ToValidUTF8(said[max(len(said)-stderrTail, 0):], "")
}

func (p Program) redactTail(stream *tailWriter) (text string, dropped bool) {
	text, dropped = stream.tail()
	if text = p.Redact(text); dropped {
		text = p.trimCutValue(text, true)
	}
	return text, dropped
}

// trimCutValue removes the part of a variable's value that is left where text was
// cut, at its start or else its end. Redact finds only whole values.
func (p Program) trimCutValue(text string, atStart bool) string {
	longest := 0
	for _, name := range p.InheritEnv {
		value := os.Getenv(name)
		for n := longest + 1; n < len(value); n++ {
			if atStart && strings.HasPrefix(text, value[len(value)-n:]) || !atStart && strings.HasSuffix(text, value[:n]) {
				longest = n
			}
		}
	}
	if atStart {
		return text[longest:]
	}
	return text[:len(text)-longest]
}

// Redact hides the values of the variables that the program was passed, which are
// often keys.
func (p Program) Redact(text string) string { return p.hide(text, func(string) bool { return true }) }

// secretName picks the variables hidden in stdout, which otherwise stays intact.
var secretName = regexp.MustCompile(`(?i)key|token|secret|password|credential`)

// hide replaces secret values with $NAME, except short ones, which match ordinary text.
func (p Program) hide(text string, secret func(name string) bool) string {
	for _, name := range p.InheritEnv {
		if value := os.Getenv(name); len(value) >= 8 && secret(name) {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	return text
}

// A limitWriter keeps the start of a stream.
type limitWriter struct {
	data    []byte
	full    bool // there was more
	onLimit func()
}

func (c *limitWriter) Write(p []byte) (int, error) {
	fits := min(len(p), maxOutput-len(c.data))
	if c.data = append(c.data, p[:fits]...); fits < len(p) {
		c.full = true
		c.onLimit()
	}
	return len(p), nil
}

// A tailWriter keeps the end of a stream, and can be read while it is written.
type tailWriter struct {
	mu      sync.Mutex
	data    []byte
	dropped bool
}

func (t *tailWriter) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > stderrKept {
		t.data, t.dropped = t.data[len(t.data)-stderrKept:], true
	}
	return len(p), nil
}

func (t *tailWriter) tail() (text string, dropped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data), t.dropped
}
