package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// exitGrace is how long a server has to exit once its input is closed, and again after SIGTERM.
const exitGrace = time.Second

// A stdioTransport starts a server and is the connection to it, with one message a line.
// Unlike the SDK's, it skips lines that are no messages, and reports to each call's [delivery].
type stdioTransport struct {
	cmd     *exec.Cmd
	skipped *tailWriter

	stdin    io.WriteCloser
	stdout   io.ReadCloser
	messages chan jsonrpc.Message
	closing  chan struct{}
	drained  chan struct{} // closed once stdout has ended
	readErr  error         // set before that
	stop     func() error
	ended    func() // from [start]
}

func (t *stdioTransport) Connect(context.Context) (_ mcp.Connection, err error) {
	if t.stdin, err = t.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if t.stdout, err = t.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	if t.ended, err = start(t.cmd); err != nil {
		return nil, err
	}
	t.messages, t.closing, t.drained = make(chan jsonrpc.Message), make(chan struct{}), make(chan struct{})
	t.stop = sync.OnceValue(t.shutDown)
	go func() {
		defer close(t.drained)
		t.readErr = t.readLines()
	}()
	return t, nil
}

func (t *stdioTransport) readLines() error {
	reader := bufio.NewReader(t.stdout)
	var line []byte // only of what may be a message; other text is skipped as it comes
	for atStart := true; ; {
		chunk, err := reader.ReadSlice('\n')
		if len(line) > 0 || atStart && bytes.HasPrefix(bytes.TrimSpace(chunk), []byte("{")) {
			line = append(line, chunk...)
		} else {
			_, _ = t.skipped.Write(chunk)
		}
		if len(line) > maxOutput {
			return errOutputLimit
		}
		if atStart = !errors.Is(err, bufio.ErrBufferFull); !atStart {
			continue
		}
		if len(line) > 0 {
			t.deliver(line)
			line = nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (t *stdioTransport) deliver(line []byte) {
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		_, _ = t.skipped.Write(line)
		return
	}
	select {
	case t.messages <- message:
	case <-t.closing:
	}
}

// Read fails only once the server has gone, so that its last words are there to quote.
func (t *stdioTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.messages:
		return message, nil
	case <-t.drained:
		return nil, cmp.Or(t.readErr, t.stop(), io.EOF)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write returns when ctx ends, even if the server has stopped reading.
func (t *stdioTransport) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	var written int
	done := make(chan error, 1)
	go func() {
		var err error
		written, err = t.stdin.Write(append(data, '\n')) // a file takes one write at a time, so lines do not mix
		done <- err
	}()
	select {
	case err = <-done:
		if written == 0 {
			return fmt.Errorf("it no longer reads its input: %w", err)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if d := deliveryOf(ctx); d != nil && isToolCall(message) {
		d.began.Store(true)
	}
	return err
}

func (t *stdioTransport) Close() error    { return t.stop() }
func (*stdioTransport) SessionID() string { return "" }

// shutDown ends the server and its children, and returns how it exited.
func (t *stdioTransport) shutDown() error {
	defer t.ended()
	close(t.closing)
	_ = t.stdin.Close() // here and below, an error means that the server has gone already
	terminate := time.AfterFunc(exitGrace, func() { _ = t.cmd.Process.Signal(syscall.SIGTERM) })
	defer terminate.Stop()
	kill := time.AfterFunc(2*exitGrace, func() { _, _ = t.cmd.Cancel(), t.stdout.Close() })
	defer kill.Stop()
	<-t.drained
	err := t.cmd.Wait()
	_ = t.cmd.Cancel() // for any children that it left
	return err
}
