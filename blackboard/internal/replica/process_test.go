//go:build unix

package replica_test

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/server"
)

// patience bounds every wait. It is only ever used up by a test that fails.
const patience = 2 * time.Minute

// The test binary is also a NATS node or a coordinator, given one of these.
// Either stops cleanly when its standard input ends.
const (
	asNode        = "CHILPAN_TEST_NODE"        // the path of its configuration
	asCoordinator = "CHILPAN_TEST_COORDINATOR" // its options
)

func TestMain(m *testing.M) {
	var err error
	switch {
	case os.Getenv(asNode) != "":
		err = beNode(os.Getenv(asNode))
	case os.Getenv(asCoordinator) != "":
		err = beCoordinator(os.Getenv(asCoordinator))
	default:
		m.Run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func beNode(config string) error {
	options, err := natsd.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	node, err := natsd.NewServer(options)
	if err != nil {
		return err
	}
	node.ConfigureLogger()
	node.Start()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func beCoordinator(options string) error {
	var o server.Options
	if err := json.Unmarshal([]byte(options), &o); err != nil {
		return err
	}
	o.Logger, _ = zap.NewDevelopment(zap.AddStacktrace(zap.PanicLevel))
	s, err := server.Start(context.Background(), o)
	if err != nil {
		return err
	}
	o.Logger.Info("serving")
	go func() { log.Fatal(<-s.Failed()) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
	return s.Close()
}

// A process is killed when the test ends, and shows its log if the test failed.
type process struct {
	t     testing.TB
	cmd   *exec.Cmd
	stdin io.Closer
	log   string
	done  chan struct{}
}

func spawn(t testing.TB, as, with string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.Command(os.Args[0]), log: filepath.Join(t.TempDir(), "log"), done: make(chan struct{})}
	output, err := os.Create(p.log)
	must(t, err)
	defer output.Close()
	p.cmd.Env, p.cmd.Stderr = []string{as + "=" + with, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}, output
	p.stdin, err = p.cmd.StdinPipe()
	must(t, err)
	must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // stop reads the code
		close(p.done)
	}()
	t.Cleanup(func() {
		p.kill()
		if p.said("DATA RACE") {
			t.Error("a data race")
		}
		if output := p.output(); t.Failed() {
			t.Logf("process %d, %s:\n%s", p.cmd.Process.Pid, with, output[max(0, len(output)-3000):])
		}
	})
	return p
}

func (p *process) output() string {
	output, _ := os.ReadFile(p.log) // spawn made it
	return string(output)
}

func (p *process) said(text string) bool { return strings.Contains(p.output(), text) }

func (p *process) says(text string) {
	p.t.Helper()
	eventually(p.t, "a process to say "+text, func() bool { return p.ended() || p.said(text) })
	if !p.said(text) {
		p.t.Fatalf("process %d ended without saying %s", p.cmd.Process.Pid, text)
	}
}

func (p *process) pause() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGSTOP))
}

func (p *process) resume() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGCONT))
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) stop() {
	p.t.Helper()
	must(p.t, p.stdin.Close())
	eventually(p.t, "a process to stop", p.ended)
	if !p.cmd.ProcessState.Success() {
		p.t.Fatal(p.cmd.ProcessState)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
