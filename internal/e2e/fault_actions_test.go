//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	kindOrder        = "order"
	paymentsPerOrder = 3
)

// payScript is a tool that pays every time it runs: it records its key, and never looks
// one up. If the test has made a named pipe for its agent, it waits there to be killed.
const payScript = `
true >&3 || exit 1 # it must hold its agent's pipe; see startAgent
read -r arguments
[ -n "$arguments" ] || exit 1 # its agent was killed before it wrote them
record() { echo "$1 $CHILPAN_IDEMPOTENCY_KEY $arguments" >>ledger; }
hold() { [ ! -p "hold-$PPID-$1" ] || read -r _ <"hold-$PPID-$1" || exit 1; }

record started
sleep 0.05
hold before
record paid
sleep 0.05
hold after
echo "paid $arguments"
`

// A ledger is the tool's own record, outside the board. It has the key of each
// start and of each effect, by the action's arguments.
type ledger struct{ started, paid map[string][]string }

func (r *rig) ledger() ledger {
	text, _ := os.ReadFile(filepath.Join(r.dir, "ledger")) // there is none at first
	l := ledger{map[string][]string{}, map[string][]string{}}
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); strings.HasSuffix(line, "\n") { // or else it is being written
			keys := map[string]map[string][]string{"started": l.started, "paid": l.paid}[f[0]]
			keys[f[2]] = append(keys[f[2]], f[1])
		}
	}
	return l
}

var (
	uniqueText = regexp.MustCompile(uniquePrefix + `\d+`)
	taskEntry  = regexp.MustCompile(`(?m)^ENTRY: .*`)
)

// payment returns the arguments of an order's nth payment. No other action has the same.
func payment(order string, n int) string {
	return fmt.Sprintf(`{"n":%d,"order":%s}`, n, strings.TrimPrefix(order, uniquePrefix))
}

// What the model says of each payment in its answer.
const (
	claimPaid        = "paid"
	claimUnpaid      = "unpaid"
	claimUnconfirmed = "unconfirmed"
)

// playPayer makes an order's payments, one or two in a turn. It is careless on purpose: every
// attempt asks for them all again, and it claims each as paid unless a person has said otherwise.
func (l *load) playPayer(r llmtest.Request, dice *rand.Rand) (text string, calls []llm.ToolCall) {
	order := uniqueText.FindString(taskEntry.FindString(r.User()))
	var claims []string
	for _, m := range r.Messages {
		switch {
		case m.Role != "tool":
		case strings.Contains(m.Content, string(reportUnpaid)):
			claims = append(claims, claimUnpaid)
		case strings.Contains(m.Content, string(refuseRerun)):
			claims = append(claims, claimUnconfirmed)
		default:
			claims = append(claims, claimPaid)
		}
	}
	if _, declined := l.declined.Load(order); declined && len(claims) >= paymentsPerOrder {
		return "CANNOT: the receipt printer is out of paper.", nil
	} else if len(claims) >= paymentsPerOrder {
		return strings.Join(claims, " "), nil
	}
	for n, end := len(claims), min(len(claims)+1+dice.IntN(2), paymentsPerOrder); n < end; n++ {
		calls = append(calls, llm.ToolCall{Name: "pay", Arguments: payment(order, n)})
	}
	return "", calls
}

// killAgentInTool kills an agent whose tool waits just before its effect or, the next time, just after.
func (r *rig) killAgentInTool(*rand.Rand) bool {
	agent := <-r.agents
	moment := []string{"before", "after"}[r.toolKills%2]
	path := filepath.Join(r.dir, fmt.Sprintf("hold-%d-%s", agent.cmd.Process.Pid, moment))
	must(r.t, syscall.Mkfifo(path, 0o600))
	var pipe *os.File
	eventually(r.t, "an agent to run the tool", func() bool {
		var err error
		pipe, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails until there is a reader
		return err == nil
	})
	defer pipe.Close()

	// The write succeeds only if the tool is still there. With no line break, it keeps waiting.
	agent.pause()
	_, err := pipe.WriteString(".")
	agent.kill()
	must(r.t, os.Remove(path))
	r.startAgent()
	if err == nil {
		r.toolKills++
	}
	return err == nil
}

// A verdict is a person's reply about a payment whose outcome is unknown.
type verdict string

const (
	reportPaid   verdict = "The ledger has it"
	reportUnpaid verdict = "It was never made"
	allowRerun   verdict = "Run it again"
	refuseRerun  verdict = "Leave it"
)

// A question is an item of the inbox, and what the person said to it.
type question struct {
	bb.Ask
	verdict verdict
}

// A person stands in for the one who answers the inbox, and says only what the ledger proves.
type person struct {
	rig          *rig
	stop         func() // questions may be read once it returns
	questions    []question
	paid, unpaid int // how many of each it has found

	agents map[string][]string // by payment, those that it has been asked about
}

func startPerson(r *rig, l *load, dice *rand.Rand) *person {
	ctx, cancel := context.WithCancel(r.t.Context())
	var working sync.WaitGroup
	p, board := &person{rig: r, agents: map[string][]string{}, stop: func() { cancel(); working.Wait() }}, r.client()
	r.t.Cleanup(p.stop)
	working.Go(func() {
		for ; ctx.Err() == nil; dawdle(ctx, dice, 200*time.Millisecond) {
			l.unexpected(p.answerInbox(ctx, board))
		}
	})
	return p
}

func (p *person) answerInbox(ctx context.Context, board *bb.Client) error {
	asks, err := board.Inbox(ctx, bb.Filter{})
	if err != nil {
		return err
	}
	for _, ask := range asks {
		if ask.Reason == bb.AskEscalation { // its client retries it
			continue
		}
		task, err := board.Task(ctx, ask.ID)
		if err != nil {
			return err
		}
		v := p.judge(string(ask.Arguments), task.Agent)
		p.questions = append(p.questions, question{ask, v})
		reply := bb.Reply{Task: ask.ID, Token: ask.Token, Text: string(v)}
		if v == allowRerun || v == refuseRerun {
			reply.Approve = new(v == allowRerun)
		}
		if _, err := board.Reply(ctx, reply); err != nil {
			return err
		}
	}
	return nil
}

// judge takes turns among the verdicts that are true, so that even a short run has every kind of reply.
//
// An agent that has lost its lease may only be paused, and may yet start the tool. So a payment
// that the ledger lacks is unpaid only if the agent and its tools had ended before it was read.
// A retry or a rerun asks again through another agent, so the earlier ones count too.
func (p *person) judge(payment, agent string) verdict {
	p.agents[payment] = append(p.agents[payment], agent)
	gone := !slices.ContainsFunc(p.agents[payment], func(id string) bool { return !p.rig.isGone(id) })
	switch {
	case len(p.rig.ledger().paid[payment]) > 0:
		p.paid++
		return []verdict{reportPaid, refuseRerun, reportPaid}[(p.paid-1)%3]
	case gone:
		p.unpaid++
		return []verdict{allowRerun, reportUnpaid, allowRerun, refuseRerun}[(p.unpaid-1)%4]
	}
	return refuseRerun
}
