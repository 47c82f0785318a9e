package roles

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// A Finding is something in a team file that loads, but is unlikely to do what
// its author meant.
type Finding struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Code is unwritten_kind, unwoken_role, unreachable_result,
	// long_instructions or no_never_when.
	Code    string `json:"code"`
	Message string `json:"message"` // what is wrong, and what to do
}

// Lint returns the team's findings in the order of its file. It needs no key,
// makes no request and starts no program.
func (t *Team) Lint() ([]Finding, error) {
	l := &linter{Team: t}
	l.lintFlow()
	l.lintTools()
	if err := l.lintInstructions(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(l.findings, func(a, b Finding) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return l.findings, nil
}

type linter struct {
	*Team
	findings []Finding
}

func (l *linter) report(at position, code, format string, args ...any) {
	l.findings = append(l.findings, Finding{at.file, at.line, at.column, code, fmt.Sprintf(format, args...)})
}

func (l *linter) lintTools() {
	for name, tool := range l.tools {
		if tool.neverWhen == "" {
			l.report(l.tree.find("tools", name).keyAt, "no_never_when", "tool %s has no never_when; say when a model must not call it", name)
		}
	}
}

func (l *linter) lintInstructions() error {
	for _, n := range l.tree.find("roles").children {
		r := l.roles[n.key]
		if r.engine != engineModel {
			continue
		}
		tokens, err := l.instructionTokens(r)
		if err != nil {
			return n.keyAt.errorf("%s: %v", n, err)
		}
		share := r.budget * r.split.instructions / 100
		if tokens <= share {
			continue
		}
		advice := "raise split.instructions"
		if percent := r.split.instructions; percent > 0 {
			advice += fmt.Sprintf(", or raise the budget to %d", (tokens*100+percent-1)/percent)
		}
		l.report(n.keyAt, "long_instructions", "the instructions of %s take %d tokens, and their share is %d (%d%% of %d); shorten them, %s",
			n, tokens, share, r.split.instructions, r.budget, advice)
	}
	return nil
}

// instructionTokens counts the request that the role would send from an empty board.
func (l *linter) instructionTokens(r *role) (int, error) {
	m := r.model
	client, err := llm.New(llm.Config{Model: m.name, BaseURL: m.baseURL, Tokenizer: m.tokenizer, Provider: m.provider, Format: m.format})
	if err != nil {
		return 0, err
	}
	wanted := r.instruct(&reading{})
	wanted.Budget, wanted.Reply = maxCount, 0
	if len(r.tools) > 0 {
		wanted.System += "\n" + prompt("tool-system", nil)
		wanted.Output = prompt("tool-output", nil) + "\n" + wanted.Output
	}
	v, err := contextview.Build(wanted, client.Counter())
	messages := []llm.Message{{Role: "system", Content: v.System}, {Role: "user", Content: v.User}}
	request := llm.Request{Messages: messages, Tools: l.knownTools(r)}
	if r.writes.structured() {
		request.Schema = r.writes.replySchema(nil)
	}
	return client.Count(request), err
}

// knownTools are those that the role is offered. An MCP server would have to be
// started to learn its own, so they are left out.
func (l *linter) knownTools(r *role) []llm.Tool {
	var functions []function
	for _, name := range r.tools {
		if t := l.tools[name]; name == boardTool {
			functions = append(functions, boardFunctions()...)
		} else if t.mcp == nil {
			functions = append(functions, t.function(tools.Definition{Name: name, Input: t.input}))
		}
	}
	offered := make([]llm.Tool, len(functions))
	for i, f := range functions {
		offered[i] = llm.Tool{Name: f.own, Description: f.Description, Schema: f.Schema}
	}
	return offered
}
