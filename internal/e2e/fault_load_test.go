//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// nested fans out twice and gathers twice. A worker has one attempt, so that
// faults make some tasks fail. Gathers see their inputs and no search hits.
// A run that starts from an order has one task, which acts on the world.
// Runs in a scope take turns, and a scope that falls silent is nudged.
const nested = `
name: nested
result: answer
model: {tokenizer: cl100k_base}
tools:
  pay: {command: [sh, pay.sh], input: {type: object}}
timers:
  nudge: {after: 400ms, since: answer, unless: [message, order], post: {kind: silence, text: No word since.}}
roles:
  clerk: {when: {kind: [message, silence]}, sees: {kinds: [passage]}, task: Recall it., writes: {kind: answer}, attempts: 100}
  payer: {when: {kind: order}, sees: {kinds: [passage]}, task: Pay it., tools: [pay], writes: {kind: answer}, attempts: 100}
  splitter: {when: {kind: goal}, task: Split it., writes: {kind: part, many: 3}, attempts: 100}
  asker: {when: {kind: part}, task: Split it., writes: {kind: question, many: 3}, attempts: 100}
  worker: {when: {kind: question}, task: Answer it., writes: {kind: finding}, attempts: 1}
  summer: {when: {kind: part, gather: finding}, sees: {kinds: [passage]}, task: Sum up., writes: {kind: summary}, attempts: 100}
  joiner: {when: {kind: goal, gather: summary}, sees: {kinds: [passage]}, task: Sum up., writes: {kind: answer}, attempts: 100}
`

// What the model reports for every call.
var nestedUsage = bb.Usage{Calls: 1, PromptTokens: 400, CompletionTokens: 10}

// playNested splits into one to three, pays, recalls, and otherwise cites its sources.
func (l *load) playNested(r llmtest.Request) llmtest.Reply {
	dice := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE(r.Body)), 0))
	dawdle(r.Context, dice, 300*time.Millisecond)
	reply := llmtest.Reply{PromptTokens: nestedUsage.PromptTokens, CompletionTokens: nestedUsage.CompletionTokens}
	switch {
	case strings.Contains(r.User(), "Pay it."):
		reply.Text, reply.ToolCalls = l.playPayer(r, dice)
	case strings.Contains(r.User(), "Recall it."):
		reply.Text = playClerk(r)
	case strings.Contains(r.User(), "Split it."):
		pieces := []string{`{"text": "one"}`, `{"text": "two"}`, `{"text": "three"}`}[:1+dice.IntN(3)]
		reply.Text = `{"entries": [` + strings.Join(pieces, ", ") + `], "cannot": null}`
	default:
		reply.Text = "saw"
		for _, id := range r.SourceIDs() {
			reply.Text += " [" + id + "]"
		}
	}
	return reply
}

// A load is the test's own clients, and all that they were told.
type load struct {
	*rig
	rules bb.Rules

	ctx     context.Context // ends when the clients should start nothing new
	stop    func()
	clients sync.WaitGroup

	serial       atomic.Int64
	acknowledged sync.Map // the id of each write, by its text
	refused      sync.Map // texts that must not be on the board
	keys, leases history
	watchers     []*watcher

	goals, orders atomic.Int64 // how many have been started
	declined      sync.Map     // the texts of the orders that the model escalates, once it has paid
	retried       sync.Map     // the runs whose retry was acknowledged
	reran         sync.Map     // for each acknowledged rerun, the run that it repeats

	toErase  chan erasure
	erasing  sync.Mutex // held through an erasure, so that a copy of the board is that erasure's
	erasures []erasure
}

// A client takes one step of its work.
type client func(*bb.Client, *rand.Rand)

func (r *rig) startLoad(dice *rand.Rand) *load {
	team, err := team.Load(filepath.Join(r.dir, "team.yaml"))
	must(r.t, err)
	l := r.load
	l.rules = team.Rules()
	_, err = r.board.Attach(r.t.Context(), deskBoard, l.rules)
	must(r.t, err)
	_, err = r.board.Attach(r.t.Context(), cronBoard, cronRules)
	must(r.t, err)
	l.ctx, l.stop = context.WithCancel(r.t.Context())
	r.t.Cleanup(l.clients.Wait)

	start := func(n int, pace time.Duration, step client) {
		for range n {
			board, dice := r.client(), fork(dice)
			l.clients.Go(func() {
				for ; l.ctx.Err() == nil; dawdle(l.ctx, dice, pace) {
					step(board, dice)
				}
			})
		}
	}
	start(3, 100*time.Millisecond, l.runGoal)
	start(3, 100*time.Millisecond, l.runOrder)
	start(2, time.Second, l.converse)
	start(2, 100*time.Millisecond, l.confideAndErase)
	start(2, 100*time.Millisecond, l.runHeld)
	start(3, 100*time.Millisecond, l.holdLease)
	start(2, 200*time.Millisecond, l.post)
	start(3, 150*time.Millisecond, l.compareAndSet)

	first, err := r.board.Post(l.ctx, bb.Write{Entry: bb.Entry{Board: "posts", Kind: "note", Text: l.unique()}})
	must(r.t, err)
	l.watchers = []*watcher{watch(r.t, r.client(), ""), watch(r.t, r.client(), first.Board)}
	return l
}

// finish stops the clients, and waits for every nudge to fire and every run to end.
func (l *load) finish() {
	l.stop()
	l.clients.Wait()
	ctx := l.t.Context()
	eventually(l.t, "every nudge to fire and every run to end", func() bool {
		before, err := l.board.Seq(ctx)
		must(l.t, err)
		open := len(collect(l.t, l.board.Timers(ctx, bb.TimerFilter{Board: deskBoard})))
		for _, run := range collect(l.t, l.board.Runs(ctx, bb.Filter{})) {
			if run.Ended() {
				continue
			}
			if open++; run.Team == heldRules.Team { // its holders have gone
				_, err := l.board.Cancel(ctx, run.ID)
				must(l.t, err)
			}
		}
		after, err := l.board.Seq(ctx)
		must(l.t, err)
		return open == 0 && before == after
	})
}

const uniquePrefix = "write "

// unique returns a text that no other write has.
func (l *load) unique() string { return fmt.Sprint(uniquePrefix, l.serial.Add(1)) }

// An answer is what a client knows of a request.
type answer string

const (
	accepted answer = "accepted"
	refused  answer = "refused"
	unknown  answer = "unknown" // it may have landed, may yet land, or may never
)

// try makes a request. One in five is given up within moments, as a caller with a deadline would.
func (l *load) try(dice *rand.Rand, request func(context.Context) error) answer {
	within := patience
	if hasty := upTo(dice, 5*time.Millisecond); dice.IntN(5) == 0 {
		within = hasty
	}
	ctx, cancel := context.WithTimeout(l.t.Context(), within)
	defer cancel()
	switch err := request(ctx); {
	case err == nil:
		return accepted
	case errors.Is(err, bb.ErrConflict), errors.Is(err, bb.ErrLeaseLost):
		return refused
	case within == patience || ctx.Err() == nil:
		l.unexpected(err)
	}
	return unknown
}

func (l *load) unexpected(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		l.t.Errorf("a client got an error that no fault excuses: %v", err)
	}
}

// write posts, and notes the answer for the audit.
func (l *load) write(board *bb.Client, dice *rand.Rand, w bb.Write) (e bb.Entry, got answer) {
	got = l.try(dice, func(ctx context.Context) (err error) {
		e, err = board.Post(ctx, w)
		return err
	})
	switch got {
	case accepted:
		l.acknowledged.Store(w.Text, e.ID)
	case refused:
		l.refused.Store(w.Text, true)
	}
	return e, got
}

func (l *load) post(board *bb.Client, dice *rand.Rand) {
	l.write(board, dice, bb.Write{Entry: bb.Entry{Board: "posts", Kind: "note", Text: l.unique()}})
}

// begin starts a run. It returns zero if that fails, and the test has then failed too.
func (l *load) begin(board *bb.Client, rules bb.Rules, first bb.Entry) bb.EntryID {
	run, err := board.Start(l.t.Context(), rules, first)
	if l.unexpected(err); err == nil {
		l.acknowledged.Store(first.Text, run.ID)
	}
	return run.ID
}

// await returns a run once it has ended, or as it is when ctx ends. Clients
// wait for their runs, so that work never piles up.
func (l *load) await(ctx context.Context, board *bb.Client, dice *rand.Rand, id bb.EntryID) bb.Run {
	for deadline := time.Now().Add(patience); ; dawdle(ctx, dice, 300*time.Millisecond) {
		run, err := board.Run(l.t.Context(), id)
		if l.unexpected(err); err != nil || run.Ended() || ctx.Err() != nil {
			return run
		}
		if run.Team != heldRules.Team && time.Now().After(deadline) {
			l.t.Errorf("gave up waiting for the end of %+v", run)
			return run
		}
	}
}

func (l *load) runHeld(board *bb.Client, dice *rand.Rand) {
	l.await(l.ctx, board, dice, l.begin(board, heldRules, bb.Entry{Kind: bb.KindGoal, Text: l.unique()}))
}

// A watcher follows one board, or all, from the first change to the end of the test.
type watcher struct {
	board string
	mu    sync.Mutex
	seen  []bb.Change
}

func watch(t *testing.T, client *bb.Client, board string) *watcher {
	w := &watcher{board: board}
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() {
		for change, err := range client.Watch(t.Context(), bb.Filter{Board: board}, 0) {
			if err != nil && t.Context().Err() == nil {
				t.Errorf("a watcher stopped: %v", err)
			}
			w.mu.Lock()
			w.seen = append(w.seen, change)
			w.mu.Unlock()
		}
	})
	return w
}

func (w *watcher) changes() []bb.Change {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen
}
