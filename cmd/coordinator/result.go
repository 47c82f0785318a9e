package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A result is what run prints with --json.
type result struct {
	Run     bb.EntryID  `json:"run"`
	Board   string      `json:"board"`
	State   bb.RunState `json:"state"`
	Reason  string      `json:"reason"`
	Result  *bb.Entry   `json:"result"`
	Sources []citation  `json:"sources"`
	Usage   bb.Usage    `json:"usage"`
	Inbox   []bb.Ask    `json:"inbox,omitempty"`
}

// A citation is one of the result's marks, followed to an entry that cites no further.
type citation struct {
	Cited   bb.EntryID `json:"cited"`
	ID      bb.EntryID `json:"id"`
	Source  string     `json:"source,omitempty"`
	Line    int        `json:"line,omitempty"`
	EndLine int        `json:"end_line,omitempty"`
	Unit    string     `json:"unit,omitempty"`
	Title   string     `json:"title,omitempty"`

	text string // for a person
}

var exitCodes = map[bb.RunState]cli.Exit{bb.RunWaiting: 3, bb.RunEscalated: 3, bb.RunPartial: 4}

// report prints how the run ended or what it waits for, and returns its exit code.
func (l *launch) report(ctx context.Context, board *bb.Client, run bb.Run) error {
	asks, err := board.Inbox(ctx, bb.Filter{Run: run.ID})
	if err != nil {
		return err
	}
	r := result{Run: run.ID, Board: run.Board, State: run.State, Reason: run.Reason, Sources: []citation{}, Usage: run.Usage, Inbox: asks}
	if run.Result != 0 {
		e, err := board.Entry(ctx, run.Result)
		if err != nil {
			return err
		}
		r.Result = &e
		for _, cited := range e.Cites {
			if r.Sources, err = l.resolve(ctx, board, r.Sources, cited); err != nil {
				return err
			}
		}
	}

	cli.Note("%s", l.verdict(run))
	if len(asks) > 0 && run.State != bb.RunLimit {
		cli.Note("%s", l.howToReply(run, asks))
	}
	if r.Result != nil && !l.json && cli.Width(os.Stdout) > 0 {
		cli.Note("")
	}
	if r.Result != nil || l.json {
		if err := l.print(r, "%s", r); err != nil {
			return err
		}
	}
	if run.State == bb.RunDone {
		return nil
	}
	return cmp.Or(exitCodes[run.State], cli.Failed)
}

// resolve follows one citation through findings and the like, down to documents.
func (l *launch) resolve(ctx context.Context, board *bb.Client, sources []citation, cited bb.EntryID) ([]citation, error) {
	seen := map[bb.EntryID]bool{}
	for queue := []bb.EntryID{cited}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		e, err := board.Entry(ctx, queue[0])
		if err != nil {
			return nil, err
		}
		if len(e.Cites) > 0 && e.Source == "" {
			queue = append(queue, e.Cites...)
			continue
		}
		e.Source = l.pathOf(e)
		text := e.Place() + "  " + cli.OneLine(e.Title, 70)
		if e.Source == "" {
			text = fmt.Sprintf("%s %s: %s", e.Kind, e.ID, cli.OneLine(e.Content(), 70))
		}
		sources = append(sources, citation{cited, e.ID, e.Source, e.Line, e.EndLine, e.Unit, e.Title, strings.TrimSpace(text)})
	}
	return sources, nil
}

// pathOf spells a source from --docs so that it opens from the working directory.
func (l *launch) pathOf(e bb.Entry) string {
	if name, err := documents.BoardFor(l.docs); l.docs == "" || err != nil || name != e.Board {
		return e.Source
	}
	path := filepath.Join(l.docs, e.Source)
	if info, err := os.Stat(l.docs); err == nil && !info.IsDir() && e.Source == info.Name() {
		path = l.docs
	}
	if _, err := os.Stat(path); err != nil {
		return e.Source // a .jsonl line may name a source that is no file
	}
	return path
}

func (r result) String() string {
	var b strings.Builder
	b.WriteString(r.Result.Content())
	for i, c := range r.Sources {
		if i == 0 {
			b.WriteString("\n\nSources:")
		}
		fmt.Fprintf(&b, "\n  [%s] %s", c.Cited, c.text)
	}
	return b.String()
}

func (l *launch) verdict(run bb.Run) string {
	spent := cli.Count(run.Tasks, "task")
	if u := run.Usage; u.Calls > 0 {
		spent += fmt.Sprintf(", %s, %d tokens", cli.Count(u.Calls, "call"), u.Tokens())
	}
	if run.Usage.Cost > 0 {
		spent += fmt.Sprintf(", cost %.4f", run.Usage.Cost)
	}
	text := fmt.Sprintf("run %s %s (%s, %s)", run.ID, run.State, spent, took(run.Started, run.Updated))
	tasks := l.CommandLine("coordinator", "tasks", "--run", run.ID.String())
	switch run.State {
	case bb.RunDone, bb.RunCancelled:
		return text
	case bb.RunLimit:
		return fmt.Sprintf("%s: %s\nRaise the limit in the team file, or see: %s\nOnce it is raised: %s", text, run.Reason, tasks,
			l.CommandLine("coordinator", "retry", run.ID.String(), "--team", l.teamName))
	case bb.RunWaiting:
		return text + ": " + run.Reason
	}
	if run.Failed > 0 {
		tasks += "\nFor another go: " + l.CommandLine("coordinator", "retry", run.ID.String())
	}
	return fmt.Sprintf("%s: %s\nSee: %s", text, run.Reason, tasks)
}

// howToReply lists the first few asks of a run, each with the command that answers it.
func (l *launch) howToReply(run bb.Run, asks []bb.Ask) string {
	const shown = 5
	var b strings.Builder
	for _, ask := range asks[:min(len(asks), shown)] {
		fmt.Fprintf(&b, "  %s %s (%s): %s\n    %s\n", ask.ID, ask.Role, ask.Reason, cli.OneLine(gist(ask), 200), l.replyCommand(ask))
	}
	fmt.Fprintf(&b, "All that waits: %s\n", l.CommandLine("coordinator", "inbox", "--run", run.ID.String()))
	return b.String() + "After replying, finish the run with:\n  " + l.resumeCommand(run.ID)
}
