package tools

import (
	"bytes"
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
	// stderrKept is more, so that a key is still whole when it is redacted.
	stderrKept = 64 << 10
)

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
	Timeout    time.Duration // of Run; zero means none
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
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if p.Timeout > 0 {
		timer := time.AfterFunc(p.Timeout, func() { stop(timedOut(p.Timeout)) })
		defer timer.Stop()
	}
	stdout := &limitWriter{onLimit: func() { stop(fmt.Errorf("it printed more than the limit of %d bytes", maxOutput)) }}
	var stderr tailWriter
	cmd := p.command(ctx)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, &stderr

	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		_ = cmd.Cancel() // the child may have ended by now
		err = errors.New("it left a child running that holds its output open")
	}
	if cause := context.Cause(ctx); cause != nil {
		err = unknownOutcome{cause}
	} else if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		err = unknownOutcome{err}
	}
	switch {
	case err != nil:
		return nil, p.failure(err, &stderr)
	case !utf8.Valid(stdout.data):
		return nil, fmt.Errorf("%s printed bytes that are not UTF-8", p.Argv[0])
	}
	return []byte(p.hide(string(stdout.data), secretName.MatchString)), nil
}

// failure names the program, and adds the tail of its stderr.
func (p Program) failure(err error, stderr *tailWriter) error {
	said := strings.TrimSpace(p.Redact(stderr.String()))
	if said = strings.ToValidUTF8(said[max(len(said)-stderrTail, 0):], ""); said != "" {
		return fmt.Errorf("%s: %w: %s", p.Argv[0], err, said)
	}
	return fmt.Errorf("%s: %w", p.Argv[0], err)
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

type limitWriter struct {
	data    []byte
	onLimit func()
}

func (c *limitWriter) Write(p []byte) (int, error) {
	if len(c.data)+len(p) > maxOutput {
		c.onLimit()
	} else {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}

// A tailWriter keeps the end of a stream, and can be read while it is written.
type tailWriter struct {
	mu   sync.Mutex
	data []byte
}

func (t *tailWriter) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-stderrKept, 0):]
	return len(p), nil
}

func (t *tailWriter) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
