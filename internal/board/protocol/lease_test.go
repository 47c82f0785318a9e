package protocol_test

import (
	"context"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestANotificationWakesAnIdleLease(t *testing.T) {
	defer func(usual time.Duration) { wire.PollEvery = usual }(wire.PollEvery)
	wire.PollEvery = time.Hour // so only a notification can wake the client
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dir := t.TempDir()
	coordinator, err := server.Start(t.Context(), server.Options{Dir: dir})
	check(t, err)
	defer coordinator.Close()
	client, err := bb.NewClient(bb.Options{Dir: dir})
	check(t, err)
	defer client.Close()

	address, err := wire.ReadAddress(dir)
	check(t, err)
	conn, err := address.Dial()
	check(t, err)
	defer conn.Close()
	answers, err := conn.SubscribeSync("_INBOX.>")
	check(t, err)
	check(t, conn.Flush())

	leased := make(chan error)
	go func() {
		_, err := protocol.Of(client).Lease(ctx, bb.Agent{Team: "team", Roles: []string{"writer"}})
		leased <- err
	}()
	_, err = answers.NextMsgWithContext(ctx) // it has been told that nothing is ready
	check(t, err)
	rules := bb.Rules{Team: "team", Roles: []bb.Role{{Name: "writer", When: []string{"goal"}, Writes: "answer"}}}
	_, err = client.Start(ctx, rules, bb.Entry{Kind: "goal", Text: "Go."})
	check(t, err)
	check(t, <-leased)
}
