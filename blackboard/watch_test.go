package blackboard_test

import (
	"context"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func TestAWaiterIsWokenByItsOwnRunAlone(t *testing.T) {
	defer func(usual time.Duration) { wire.PollEvery = usual }(wire.PollEvery)
	wire.PollEvery = time.Hour // so only a notification can wake it
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dir := t.TempDir()
	board, err := server.Join(server.Options{Dir: dir})
	must(err)
	defer board.Close()
	start := func() bb.EntryID {
		rules := bb.Rules{Team: "team", Roles: []bb.Role{{Name: "writer", When: []string{"goal"}, Writes: "answer"}}}
		run, err := board.Start(ctx, rules, bb.Entry{Board: "desk", Kind: "goal", Text: "Hello."})
		must(err)
		return run.ID
	}
	own := start()

	address, err := wire.ReadAddress(dir)
	must(err)
	conn, err := address.Dial()
	must(err)
	defer conn.Close()
	looks, err := conn.SubscribeSync("chilpan.main.api.run")
	must(err)
	must(conn.Flush())

	waited := make(chan error)
	go func() {
		_, err := board.Wait(ctx, own)
		waited <- err
	}()
	_, err = looks.NextMsgWithContext(ctx)
	must(err)
	for range 20 {
		_, err = board.Cancel(ctx, start())
		must(err)
	}
	_, err = board.Cancel(ctx, own)
	must(err)
	must(<-waited)
	must(conn.Flush())
	if more, _, _ := looks.Pending(); more > 2 { // the hint of its start may come late
		t.Errorf("it looked %d more times while other runs changed", more)
	}
}
