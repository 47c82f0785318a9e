package server_test

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func TestTwentyClientsWriteOwnKeysAndOneCounter(t *testing.T) {
	const clients, rounds = 20, 3
	f := newFixture(t)
	f.post(bb.Entry{Key: "counter", Text: "0"})
	increment := func(c *bb.Client) error {
		for {
			var w bb.Write
			for e, err := range c.Entries(f.ctx, bb.Filter{Board: "b", Key: "counter"}) {
				if err != nil {
					return err
				}
				n, _ := strconv.Atoi(e.Text)
				w = note(strconv.Itoa(n + 1))
				w.Key, w.IfVersion = e.Key, &e.Version
			}
			if _, err := c.Post(f.ctx, w); !errors.Is(err, bb.ErrConflict) {
				return err
			}
		}
	}
	var all sync.WaitGroup
	for i := range clients {
		c := connect(t, bb.Options{Dir: f.dir})
		all.Go(func() {
			for round := range rounds {
				own := note(strconv.Itoa(round))
				own.Key = fmt.Sprint("own-", i)
				_, err := c.Post(f.ctx, own)
				if err := errors.Join(err, increment(c)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()

	history := collect(t, f.Entries(f.ctx, bb.Filter{Board: "b", History: true}))
	for _, e := range history {
		if e.Text != strconv.Itoa(e.Version-1) {
			t.Errorf("version %d of %s holds %s", e.Version, e.Key, e.Text)
		}
	}
	if want := 1 + 2*clients*rounds; len(history) != want {
		t.Errorf("%d writes survive, want %d", len(history), want)
	}
}

// dial opens a plain NATS connection to the fixture's coordinator.
func (f *fixture) dial() *nats.Conn {
	address, err := wire.ReadAddress(f.dir)
	check(f.t, err)
	conn, err := address.Dial(nats.NoReconnect())
	check(f.t, err)
	f.t.Cleanup(conn.Close)
	return conn
}

// send makes a request as a client in another language would.
func (f *fixture) send(op wire.Op, id string, request any) string {
	body, err := plainjson.Marshal(request)
	check(f.t, err)
	msg := &nats.Msg{Subject: "chilpan.main.api." + string(op), Header: nats.Header{"Chilpan-Request": {id}}, Data: body}
	answer, err := f.dial().RequestMsgWithContext(f.ctx, msg)
	check(f.t, err)
	return string(answer.Data)
}

func TestAResentRequestLandsOnce(t *testing.T) {
	f := newFixture(t)
	twice := func(op wire.Op, request any) {
		t.Helper()
		first := f.send(op, string(op), request)
		if again := f.send(op, string(op), request); again != first || !strings.HasPrefix(first, `{"value"`) {
			t.Errorf("%s was answered %s, and then %s", op, first, again)
		}
	}
	fence := protocol.Fence{Task: 1, Token: 1}
	outcome := wire.With(fence, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "answer"}}}})
	rules := team(role("writer", "goal", "answer"), role("clerk", "goal", "memo"))

	twice(wire.Post, note("note"))
	twice(wire.Start, wire.With(rules, bb.Entry{Board: "b", Kind: "goal", Text: "goal"}))
	twice(wire.Lease, bb.Agent{ID: "a", Team: "team", Roles: []string{"writer", "clerk"}})
	twice(wire.Reserve, wire.With(fence, bb.Receipt{}))
	twice(wire.Settle, protocol.Settlement{Call: 1, State: bb.CallDone})
	twice(wire.Finish, outcome)
	f.restart()
	twice(wire.Post, note("note"))
	twice(wire.Finish, outcome)

	wantTexts(t, "the board", collect(t, f.Entries(f.ctx, bb.Filter{})), "note", "goal", "answer")
}

func TestMalformedRequestsAreAnswered(t *testing.T) {
	f := newFixture(t)
	for want, got := range map[string]string{
		"needs a request id":        f.send(wire.Post, "", note("x")),
		"cannot read the request":   f.send(wire.Post, "1", 7),
		"does not know the request": f.send("teleport", "2", nil),
	} {
		if !strings.Contains(got, `"code":"invalid"`) || !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestEveryWayToWriteRefusesABadEntry(t *testing.T) {
	f := newFixture(t)
	rules := team(role("writer", "goal", "goal"))
	f.begin(rules, bb.Entry{Text: "goal"})
	lease := f.lease("writer")
	for name, e := range map[string]bb.Entry{
		"bad UTF-8":       {Text: "caf\xe9"},
		"bad JSON":        {Data: []byte("{")},
		"NaN":             {Confidence: new(math.NaN())},
		"two-line key":    {Key: "a\nb"},
		"too large":       {Text: strings.Repeat("a", bb.MaxEntryBytes+1)},
		"too many tags":   {Tags: strings.Fields(strings.Repeat(strings.Repeat("a", 1000)+" ", 4200))},
		"bottomless data": {Data: []byte(strings.Repeat("[", 9998) + strings.Repeat("]", 9998))},
	} {
		e.Board, e.Kind = "b", "goal"
		_, post := f.Post(f.ctx, bb.Write{Entry: e})
		_, start := f.Start(f.ctx, rules, e)
		_, batch := f.Import(f.ctx, bb.Import{Board: "b", Entries: []bb.Entry{note("good").Entry, e}})
		finish := f.Finish(f.ctx, lease.Fence, protocol.Outcome{Entries: []bb.Write{{Entry: e}}})
		for way, err := range map[string]error{"Post": post, "Start": start, "Import": batch, "Finish": finish} {
			if !errors.Is(err, bb.ErrInvalid) {
				t.Errorf("%s with %s: %v", way, name, err)
			}
		}
	}
	if n := len(collect(t, f.Entries(f.ctx, bb.Filter{}))); n != 1 {
		t.Errorf("the board holds %d entries, want only the goal", n)
	}
}
