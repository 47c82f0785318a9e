//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// A process is a command that was started. The end of the test kills it, and
// shows its output if the test failed.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// start starts coordinator or agent. Its standard input stays open and silent.
func (s site) start(program string, args ...string) *process {
	s.t.Helper()
	return s.launch(exec.Command(filepath.Join(binDir, program), args...))
}

// shell starts a command line as a person would paste it.
func (s site) shell(line string) *process {
	s.t.Helper()
	return s.launch(exec.Command("sh", "-c", "exec "+line))
}

func (s site) launch(cmd *exec.Cmd) *process {
	s.t.Helper()
	p := &process{t: s.t, cmd: cmd, done: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	_, err := cmd.StdinPipe()
	must(s.t, err)
	p.begin()
	return p
}

func (p *process) begin() {
	p.t.Helper()
	must(p.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // exits reads the code
		close(p.done)
	}()
	p.t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.done
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			p.t.Errorf("%s has a data race", p)
		}
		if p.t.Failed() {
			p.t.Logf("%s: %s\n%.4000s%.8000s", p, p.cmd.ProcessState, &p.stdout, &p.stderr)
		}
	})
}

func (p *process) String() string {
	return filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// exits waits for the process to end with the given code.
func (p *process) exits(code int) *process {
	p.t.Helper()
	eventually(p.t, p.String()+" to end", p.ended)
	if p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s: %s, want exit status %d", p, p.cmd.ProcessState, code)
	}
	return p
}

// says waits for standard error to match a pattern, and prints for standard output.
func (p *process) says(pattern string) *process   { p.t.Helper(); return p.await(&p.stderr, pattern) }
func (p *process) prints(pattern string) *process { p.t.Helper(); return p.await(&p.stdout, pattern) }

func (p *process) await(stream *output, pattern string) *process {
	p.t.Helper()
	wanted := regexp.MustCompile("(?m)" + pattern)
	eventually(p.t, p.String()+" to write "+pattern, func() bool { return p.ended() || wanted.MatchString(stream.String()) })
	match(p.t, stream.String(), pattern)
	return p
}

func (p *process) interrupt() *process { p.t.Helper(); return p.signal(syscall.SIGINT) }
func (p *process) pause()              { p.t.Helper(); p.signal(syscall.SIGSTOP) }
func (p *process) resume()             { p.t.Helper(); p.signal(syscall.SIGCONT) }

// kill is kill -9. It returns once the process is gone.
func (p *process) kill() { p.t.Helper(); p.signal(syscall.SIGKILL).exits(-1) }

func (p *process) signal(s syscall.Signal) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(s))
	return p
}

// An output is a stream that can be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
