package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// inboxPollInterval is how often a prompt checks whether someone else has answered it.
const inboxPollInterval = 500 * time.Millisecond

var errAskGone = errors.New("the ask has left the inbox")

// A prompter puts a run's asks to the person at the terminal.
type prompter struct {
	board   *bb.Client
	input   *bufio.Reader
	pending chan string // the read in progress, which cannot be cancelled; closed at the end of input
	skipped map[protocol.Fence]bool
}

// newPrompter returns nil if there is no terminal to ask at.
func newPrompter(board *bb.Client) *prompter {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &prompter{board: board, input: bufio.NewReader(os.Stdin), skipped: map[protocol.Fence]bool{}}
}

// askKey identifies an ask. The token distinguishes successive asks of one task.
func askKey(a bb.Ask) protocol.Fence { return protocol.Fence{Task: a.ID, Token: a.Token} }

// unblock prompts for each ask until one is answered, here or elsewhere, and reports
// whether one was.
func (p *prompter) unblock(ctx context.Context, run bb.Run) (bool, error) {
	if p == nil || run.State == bb.RunLimit {
		return false, nil
	}
	asks, err := p.board.Inbox(ctx, bb.Filter{Run: run.ID})
	if err != nil {
		return false, err
	}
	for _, ask := range asks {
		if p.skipped[askKey(ask)] {
			continue
		}
		switch answered, err := p.ask(ctx, ask); {
		case errors.Is(err, io.EOF):
			cli.Note("")
			return false, nil
		case errors.Is(err, errAskGone):
			cli.Note("\n%s has been answered elsewhere, or now asks something else.", ask.ID)
			return true, nil
		case err != nil || answered:
			return true, err
		}
		p.skipped[askKey(ask)] = true
	}
	return false, nil
}

// ask prompts until the coordinator takes a reply, or the person skips it.
func (p *prompter) ask(ctx context.Context, ask bb.Ask) (answered bool, err error) {
	if p.pending != nil { // what was typed for a prompt that is gone must not answer this one
		if _, err := p.read(ctx, ask, "Something else needs you. Press Enter to see it."); err != nil {
			return false, err
		}
	}
	text, err := describeAsk(ctx, p.board, ask)
	if err != nil {
		return false, err
	}
	cli.Note("\n%s", text)
	for {
		line, err := p.read(ctx, ask, promptLabel(ask))
		if err != nil || line == "" {
			return false, err
		}
		_, err = p.board.Reply(ctx, parseReply(ask, line))
		switch {
		case errors.Is(err, bb.ErrInvalid), errors.Is(err, bb.ErrNotFound), errors.Is(err, bb.ErrConflict):
			cli.Note("%v", err) // if someone else was first, the next read finds that
		default:
			return true, err
		}
	}
}

func promptLabel(ask bb.Ask) string {
	switch {
	case ask.Stopped:
		return `Its real outcome, or "refuse" (Enter skips)>`
	case mayHaveRun(ask):
		return `Its outcome if it happened, "approve" to run it now, or "refuse" (Enter skips)>`
	case ask.Reason == bb.AskApproval:
		return `Approve? "y", or "n" and any reason (Enter skips)>`
	}
	return "Your reply (Enter skips)>"
}

// parseReply turns a typed line into a reply. If the ask has a schema, the line starts with JSON.
func parseReply(ask bb.Ask, line string) bb.Reply {
	r := bb.Reply{Task: ask.ID, Token: ask.Token, Text: line}
	var approves, refuses []string
	if mayHaveRun(ask) { // "yes" may mean that it did run, and "no payment was made" is an outcome
		approves, refuses = []string{"approve"}, []string{"refuse"}
	} else if ask.Reason == bb.AskApproval {
		approves, refuses = []string{"y", "yes"}, []string{"n", "no"}
	}
	word, rest, _ := strings.Cut(line, " ")
	switch word = strings.ToLower(strings.TrimRight(word, ",.:")); {
	case slices.Contains(approves, word) && rest == "":
		r.Approve, r.Text = new(true), ""
	case slices.Contains(approves, word): // "yes, but half of it" approves nothing, and is no outcome either
		r.Text = ""
	case slices.Contains(refuses, word):
		r.Approve, r.Text = new(false), rest
	}
	if decoder := json.NewDecoder(strings.NewReader(line)); ask.Schema != nil && decoder.Decode(&r.Data) == nil {
		r.Text = line[decoder.InputOffset():]
	}
	return r
}

// read returns the next line, unless the ask leaves the inbox first.
func (p *prompter) read(ctx context.Context, ask bb.Ask, label string) (string, error) {
	fmt.Fprint(os.Stderr, cli.Yellow.Paint(os.Stderr, label), " ")
	if p.pending == nil {
		p.pending = make(chan string, 1)
		go func(lines chan<- string) {
			defer close(lines)
			if line, err := p.input.ReadString('\n'); err == nil {
				lines <- strings.TrimSpace(line)
			}
		}(p.pending)
	}
	for {
		select {
		case <-ctx.Done():
			cli.Note("")
			return "", ctx.Err()
		case line, ok := <-p.pending:
			if p.pending = nil; !ok {
				return "", io.EOF
			}
			return line, nil
		case <-time.After(inboxPollInterval):
		}
		asks, err := p.board.Inbox(ctx, bb.Filter{Run: ask.Run})
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(asks, func(a bb.Ask) bool { return askKey(a) == askKey(ask) }) {
			return "", errAskGone
		}
	}
}
