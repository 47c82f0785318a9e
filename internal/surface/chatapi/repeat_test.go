package chatapi

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAKeyGivesOneRunAndOneReply(t *testing.T) {
	for name, user := range map[string]string{"a user": "kim", "no user": ""} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, answers("Refunded."))
			g.work("desk", assistant)
			const key = "Idempotency-Key: order-7"
			body := `{"model": "desk", "user": "` + user + `", "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Refund it."}]}`
			replies := make([]response, 8)
			var sending sync.WaitGroup
			for i := range replies {
				sending.Go(func() { replies[i] = g.chat(200, body, key) })
			}
			sending.Wait()
			g.restart()
			for _, r := range append(replies, g.chat(200, body, key)) {
				if r.has(content, "Refunded.").text != replies[0].text {
					t.Errorf("one reply is %s and another %s", replies[0].text, r.text)
				}
			}
			g.chat(422, ask("desk", user, "Refund another."), key).has("error.code", "idempotency_key_reused")
			if written := g.entries("desk"); len(written) != 3 {
				t.Errorf("the board has %q", written)
			}
		})
	}
}

func TestAKeyIsPrivateToItsTokenBoardAndScope(t *testing.T) {
	g := newRig(t, answers("Noted."))
	g.work("desk", assistant)
	g.work("sales", assistant)
	const key = "Idempotency-Key: 1"
	g.chat(200, ask("desk", "kim", "Hello."), key)
	g.chat(200, ask("desk", "lee", "Hello."), key)
	g.chat(200, ask("desk", "", "Hello."), key)
	g.chat(200, ask("sales", "kim", "Hello."), key)
	g.with(bb.Token{Name: "other"}).chat(200, ask("desk", "kim", "Hello."), key)
	g.wantRuns(5)
}

func TestAKeyFetchesWhatAPersonAnsweredLater(t *testing.T) {
	g := newRig(t, nil)
	g.attach("desk", "\nresult: answer\nroles:\n  clerk: {when: {kind: goal}, engine: person, task: Reply., writes: {kind: answer}}")
	g.chat(200, ask("desk", "kim", "Hello."), "Idempotency-Key: 1").has("chilpan.state", "waiting")
	_, err := g.board.Reply(g.ctx, bb.Reply{Task: 1, Text: "Hello, Kim."})
	g.must(err)
	g.chat(200, ask("desk", "kim", "Hello."), "Idempotency-Key: 1").has(content, "Hello, Kim.")
}

const firstTry, retry = "X-Stainless-Retry-Count: 0", "X-Stainless-Retry-Count: 1"

func TestAnSDKsRetryJoinsItsFirstTry(t *testing.T) {
	script, called, open := gated("Refunded.")
	g := newRig(t, script)
	g.work("desk", assistant)
	body := ask("desk", "kim", "Refund it.")
	ctx, hangUp := context.WithCancel(g.ctx)
	go func() { <-called; hangUp() }()
	if _, err := g.open(ctx, completions, body, firstTry); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first try gives %v", err)
	}
	close(open)
	g.chat(200, body, retry).has(content, "Refunded.").has("chilpan.run", "e1")

	g.chat(200, ask("desk", "kim", "Its first try never came."), retry)
	g.chat(200, body, retry).has("chilpan.run", "e1")
	g.wantRuns(2)
	said := g.chat(200, body, firstTry).run() // the same words, said anew
	g.chat(200, body, retry).has("chilpan.run", said.String())
	g.wantRuns(3)

	g.ahead.Add(int64(time.Minute))
	g.chat(409, body, retry).has("error.code", "maybe_repeated")
	g.ahead.Add(int64(time.Hour))
	g.awaitAgent("desk")
	g.chat(200, body, retry)
	g.wantRuns(4)
}

func TestARetryWithNoUserNeverGetsAnotherRequestsRun(t *testing.T) {
	g := newRig(t, answers("Hello."))
	g.work("desk", assistant)
	body := ask("desk", "", "Hi.")
	g.chat(200, body, firstTry)
	g.chat(409, body, retry).has("error.code", "maybe_repeated")
	g.wantRuns(1)

	g.chat(200, body, firstTry)
	g.chat(200, ask("desk", "", "Its first try never came."), retry)
	g.ahead.Add(int64(2 * time.Hour))
	g.awaitAgent("desk")
	g.chat(200, body, retry)
	g.wantRuns(4)
}
