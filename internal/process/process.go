// Package process runs the programs that a team file names: with no shell, with
// only the environment that they are meant to have, and within limits.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// MaxOutput bounds what one run may print.
	MaxOutput = 16 << 20
	// stderrTail is how much of a failed program's last words its error repeats.
	stderrTail = 600
	// stderrKept is more, so that a key is still whole when it is redacted.
	stderrKept = 64 << 10
)

// basics are the variables that programs need in order to run at all.
var basics = []string{
	"PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
}

// A Program is a command line and its surroundings.
type Program struct {
	Argv    []string
	Dir     string        // where it runs, and where a relative Argv[0] starts
	Pass    []string      // names of variables that it inherits, beyond the basics
	Set     []string      // NAME=value
	Timeout time.Duration // of Run; zero means none
}

// Command prepares the program. When ctx ends it is killed, with its children.
func (p Program) Command(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Dir, cmd.Env = p.Dir, []string{}
	for _, name := range slices.Concat(basics, p.Pass) {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, p.Set...)
	cmd.WaitDelay = time.Second // for a child that it left behind with its output open
	isolate(cmd)
	return cmd
}

// Run gives the program its input and returns its output, which is UTF-8. Any
// exit but zero is an error that ends with what the program last complained of.
func (p Program) Run(ctx context.Context, input []byte) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if p.Timeout > 0 {
		timer := time.AfterFunc(p.Timeout, func() { stop(fmt.Errorf("it ran past its timeout of %s", p.Timeout)) })
		defer timer.Stop()
	}
	stdout := &capped{full: func() { stop(fmt.Errorf("it printed more than the limit of %d bytes", MaxOutput)) }}
	var stderr tail
	cmd := p.Command(ctx)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, &stderr

	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		_ = cmd.Cancel() // the child may have ended by now
		err = errors.New("it left a child running that holds its output open")
	}
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	said := strings.TrimSpace(p.Redact(string(stderr)))
	said = strings.ToValidUTF8(said[max(len(said)-stderrTail, 0):], "")
	switch {
	case err != nil && said != "":
		return nil, fmt.Errorf("%s: %w: %s", p.Argv[0], err, said)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", p.Argv[0], err)
	case !utf8.Valid(stdout.data):
		return nil, fmt.Errorf("%s printed bytes that are not UTF-8", p.Argv[0])
	}
	return stdout.data, nil
}

// Redact hides the values of the variables that the program was passed, which are
// often keys. Short values are left, since they would match ordinary text.
func (p Program) Redact(text string) string {
	for _, name := range p.Pass {
		if value := os.Getenv(name); len(value) >= 8 {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	return text
}

type capped struct {
	data []byte
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.data)+len(p) > MaxOutput {
		c.full()
	} else {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}

type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-stderrKept, 0):]
	return len(p), nil
}
