//go:build linux || darwin

package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestAFullDiskLeavesAnErasurePending(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	for name, finish := range map[string]func(*fixture){
		"erasing again": func(f *fixture) { f.erase(byID(1)) },
		"a restart":     (*fixture).restart,
		"a restore": func(f *fixture) {
			backup := filepath.Join(f.t.TempDir(), "backup.db")
			_, err := server.Backup(f.ctx, f.Client.Client, backup)
			check(f.t, err)
			check(f.t, f.server.Close())
			check(f.t, os.Remove(filepath.Join(f.dir, "board.db")))
			_, err = server.Restore(backup, f.dir, "")
			check(f.t, err)
			f.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			cleanerFailed := make(chan struct{}, 1)
			core, _ := observer.New(zap.ErrorLevel)
			log := zap.New(core, zap.Hooks(func(e zapcore.Entry) error {
				if strings.Contains(e.Message, "still in the folder") {
					cleanerFailed <- struct{}{}
				}
				return nil
			}))
			f := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
			f.server = start(t, server.Options{Dir: f.dir, Logger: log})
			f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
			e := f.post(bb.Entry{Text: strings.Repeat(secret, 10_000)})

			makeRoom := fillDisk(t, 1<<20) // which the file's pages are within, and a new file's first growth is not
			_, err := f.Erase(f.ctx, byID(e.ID))
			wantError(t, err, bb.ErrFull, "off the board, but their bytes are still in")
			select {
			case <-cleanerFailed: // It now pauses for a minute, which leaves the work to finish.
			case <-f.ctx.Done():
				t.Fatal("the coordinator never tried to clean the folder by itself")
			}
			makeRoom()
			wantTexts(t, "entries", collect(t, f.Entries(f.ctx, bb.Filter{History: true})))

			finish(f)
			f.wantNoTrace(secret)
		})
	}
}
