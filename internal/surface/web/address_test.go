package web

import (
	"context"
	"os"
	"testing"
	"time"
)

func TestTheFolderNamesAServerThatIsUp(t *testing.T) {
	dir := t.TempDir()
	g := newRig(t, Options{Dir: dir})
	awaitFirst := func() {
		for tick := time.Tick(10 * time.Millisecond); g.server.advertised() != g.server.URL(); <-tick {
			g.must(g.ctx.Err())
		}
	}
	awaitFirst()

	killed, err := Listen(g.board, Options{Dir: dir})
	g.must(err)
	if got := killed.advertised(); got != killed.URL() {
		t.Errorf("the folder names %q, want the newest server, %s", got, killed.URL())
	}
	g.must(killed.listener.Close())
	awaitFirst()

	alone, err := Listen(g.board, Options{Dir: t.TempDir()})
	g.must(err)
	stopped, stop := context.WithCancel(g.ctx)
	stop()
	g.must(alone.Serve(stopped))
	if _, err := os.Stat(alone.addressPath()); !os.IsNotExist(err) {
		t.Errorf("a server that stopped left its address: %v", err)
	}
}
