package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestOnlyAPlainYesApproves(t *testing.T) {
	for line, want := range map[string]string{"y": "true", "Yes.": "true", "no, too much": "false too much", "yes but half": "", "ok": ""} {
		got := ""
		switch r := parseReply(bb.Ask{Reason: bb.AskApproval}, line); {
		case r.Approve == nil:
		case *r.Approve:
			got = "true"
		default:
			got = "false " + r.Text
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", line, got, want)
		}
	}
}

func TestAnOutcomeIsNeverReadAsAChoice(t *testing.T) {
	for line, want := range map[string]string{
		"Approve": "true ", "refuse": "false ", "refuse: too late": "false too late", "approve half of it": "",
		"yes": "yes", "no payment was made": "no payment was made", "refused by the bank": "refused by the bank",
	} {
		for _, reason := range []bb.AskReason{bb.AskUnknown, bb.AskApproval} {
			r := parseReply(bb.Ask{Reason: reason, MayHaveRun: "it timed out"}, line)
			got := r.Text
			if r.Approve != nil {
				got = fmt.Sprint(*r.Approve, " ", r.Text)
			}
			if got != want {
				t.Errorf("%q reads as %q, want %q", line, got, want)
			}
		}
	}
}

func TestACallThatMayHaveRunCannotForgeALine(t *testing.T) {
	const forged = "\x1b[2J\nKey: 1"
	ask := bb.Ask{ID: 1, Tool: "pay" + forged, Key: "k" + forged, MayHaveRun: "lost" + forged, Arguments: []byte("\"\u202e\"")}
	text := (&app{}).unknownOutcomes([]bb.Ask{ask})
	if strings.ContainsAny(text, "\x1b\u202e") || strings.Contains(text, "\nKey") || !strings.Contains(text, `\u202e`) {
		t.Errorf("it is shown as %q", text)
	}
}

// readFunc lets a test act at the moment that a prompt waits for input.
type readFunc func() io.Reader

func (f readFunc) Read(p []byte) (int, error) { return f().Read(p) }

func TestALineTypedForOnePromptNeverAnswersTheNext(t *testing.T) {
	member, err := server.Join(server.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	ctx, board := t.Context(), member.Client
	rules := bb.Rules{Team: "t"}
	for _, name := range []string{"first", "second"} {
		rules.Roles = append(rules.Roles, bb.Role{Name: name, When: []string{"goal"}, Writes: "note", Person: &bb.Contract{}})
	}
	run, err := board.Start(ctx, rules, bb.Entry{Kind: "goal", Text: "Go."})
	if err != nil {
		t.Fatal(err)
	}

	typing, typed := context.WithCancel(ctx)
	defer typed()
	p := &prompter{board: board, skipped: map[protocol.Fence]bool{}, input: bufio.NewReader(readFunc(func() io.Reader {
		_, _ = board.Reply(ctx, bb.Reply{Task: 1, Text: "elsewhere"}) // if this fails, so does the rest
		<-typing.Done()
		return strings.NewReader("late\nmeant\n")
	}))}
	first, err1 := p.unblock(ctx, run)
	typed()
	second, err2 := p.unblock(ctx, run)
	if err := errors.Join(err1, err2); err != nil || !first || !second {
		t.Fatalf("answered %v and %v: %v", first, second, err)
	}
	var texts []string
	for e := range board.Entries(ctx, bb.Filter{Kinds: []string{"note"}}) {
		texts = append(texts, e.Text)
	}
	if got := strings.Join(texts, ", "); got != "elsewhere, meant" {
		t.Errorf("the notes are: %s", got)
	}
}
