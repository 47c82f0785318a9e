//go:build linux || darwin

package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// inOwnProcess runs the test again in another process, and reports whether this is that one.
// A limit on the size of files would also hold for the log that go test keeps.
func inOwnProcess(t *testing.T) bool {
	const variable = "CHILPAN_TEST_OWN_PROCESS"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("%v:\n%s", err, output)
	}
	return false
}

// fillDisk keeps every file of the process within size, so it needs [inOwnProcess].
func fillDisk(t *testing.T, size uint64) (makeRoom func()) {
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}))
	makeRoom = func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	t.Cleanup(makeRoom)
	return makeRoom
}

func TestAFullDiskRefusesWritesAndDamagesNothing(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	core, logs := observer.New(zap.WarnLevel)
	f := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
	start(t, server.Options{Dir: f.dir, Logger: zap.New(core), Lease: time.Hour})
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	run := f.begin(solo, bb.Entry{Text: "goal"})
	lease := f.lease("solo")
	info, err := os.Stat(filepath.Join(f.dir, "board.db"))
	check(t, err)

	makeRoom := fillDisk(t, uint64(info.Size()))
	large := bb.Entry{Text: strings.Repeat("a", 2<<20)}
	for range 3 {
		_, err := f.Post(f.ctx, note(large.Text))
		wantError(t, err, bb.ErrFull, "free some space")
		wantError(t, f.Finish(f.ctx, lease.Fence, protocol.Outcome{Entries: []bb.Write{{Entry: large}}}), bb.ErrFull, "no room")
	}
	wantTexts(t, "entries", collect(t, f.Entries(f.ctx, bb.Filter{})), "goal")
	if logs.Len() != 1 {
		t.Errorf("the log has %d lines: %v", logs.Len(), logs.All())
	}

	makeRoom()
	f.wantSound()
	f.finish(lease, large)
	if run, err := f.Run(f.ctx, run.ID); err != nil || run.State != bb.RunDone || run.Result != run.ID+1 {
		t.Errorf("%+v, %v", run, err)
	}
	f.wantSound()
}
