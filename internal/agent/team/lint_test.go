package team_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
)

func lint(t *testing.T, source string) (lines []string) {
	t.Helper()
	findings, err := agent.Lint(team.ParseTeam(t, source))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%d:%d %s: %s", f.Line, f.Column, f.Code, f.Message))
	}
	return lines
}

func TestBuiltInTeamsAreClean(t *testing.T) {
	team.ClearModelEnv(t)
	for _, name := range configs.Teams() {
		source, _ := configs.Team(name)
		for _, finding := range lint(t, string(source)) {
			t.Errorf("%s:%s", name, finding)
		}
	}
}

func TestLint(t *testing.T) {
	team.ClearModelEnv(t)
	const editor = "  editor: {when: {kind: answer}, task: Edit., writes: {kind: edit}}\n"
	for name, c := range map[string]struct {
		file string
		want []string // the start of each finding
	}{
		"kinds from outside": {file: team.WriterWhen("{kind: [goal, item], gather: passage}")},
		"a posted kind":      {file: team.WriterWhen("{kind: ticket}") + "    sees: {kinds: [policy, episode]}\nposted: [ticket, policy]\r\n"},
		"a slip in a posted kind": {team.WriterWhen("{kind: [goal, tickte]}") + "posted: [ticket]", []string{
			`4:25 unwritten_kind: when.kind[1] of role writer names "tickte", which no role writes; did you mean "ticket"?`,
		}},
		"an awaited kind": {team.WriterWhen("{kind: ticket}") + "result: answer", []string{
			`3:3 unwoken_role: nothing wakes role writer: no other role writes ticket;`,
			`4:18 unwritten_kind: when.kind of role writer names "ticket", which no role writes. If it comes from outside, add it to the team's list "posted"`,
			`7:9 unreachable_result: no run can reach the result "answer": role writer writes it, but never wakes`,
		}},
		"kinds from timers": {file: team.WriterWhen("{kind: late}") + "timers:\n  a: {cron: '@daily', post: {kind: day, text: Go.}}\n  b: {after: 1h, since: day, post: {kind: late, text: Go.}}"},
		"slips in a timer": {team.TeamWith("timers:\n  t: {after: 1h, since: anwser, unless: [gaol], post: {kind: silence, text: Go.}}"), []string{
			`8:25 unwritten_kind: timers.t.since names "anwser"`, "8:42 unwritten_kind",
			`8:62 unheard_timer: timer t posts "silence", which wakes no role; add it to some role's when.kind`,
		}},
		"a gathered kind": {team.WriterWhen("{kind: goal, gather: notice}"), []string{"4:32 unwritten_kind"}},
		"a seen kind":     {team.WriterWith("sees: {kinds: [passages]}"), []string{"7:20 unwritten_kind"}},
		"a blank": {team.TeamWith("  copier: {when: {kind: answer}, engine: quote, task: '{{anwser}}', writes: {kind: copy}}"), []string{
			`7:55 unwritten_kind: "task" of role copier names "anwser"`,
		}},
		"a loop with no way in": {team.WriterWhen("{kind: edit}") + editor, []string{
			"3:3 unwoken_role: nothing wakes role writer: it waits for role editor",
			"7:3 unwoken_role: nothing wakes role editor: it waits for role writer",
		}},
		"a role that waits for itself": {team.WriterWhen("{kind: answer, self: true}"), []string{"3:3 unwoken_role"}},
		"hidden entries": {team.WriterWrites("visible_to: [writer]") + editor, []string{
			"7:3 unwoken_role: nothing wakes role editor: role writer hides each answer from it",
		}},
		"a slip in the result": {team.TeamWith("result: answers"), []string{
			`7:9 unreachable_result: no run can reach the result "answers": no role writes it; did you mean "answer"?`,
		}},
		"a result from a role that only escalates": {
			team.LeastTeam + "  no: {when: {kind: answer}, engine: quote, task: 'CANNOT: {{answer}}', writes: {kind: end}}\nresult: end",
			[]string{"8:9 unreachable_result"},
		},
		"a tool with no never_when": {
			team.WriterWith("tools: [board, clock, files]") + "tools:\n  clock: {command: [date], input: {type: object}, use_when: asked}\n" +
				"  files: {mcp: {command: [not-installed]}, use_when: asked, never_when: in doubt}",
			[]string{"9:3 no_never_when: tool clock"},
		},
		"a tool's words count": {
			team.WriterWith("budget: 1000\n    tools: [clock]") + "tools:\n  clock: {command: [date], input: {type: object}, use_when: asked, never_when: " + strings.Repeat("word ", 240) + "}",
			[]string{"3:3 long_instructions"},
		},
		"a long constraint counts twice": {team.WriterWith("budget: 1000\n    constraints: [" + strings.Repeat("word ", 120) + "]"), []string{"3:3 long_instructions"}},
		"a long description counts once": {file: team.WriterWith("budget: 1000\n    is: " + strings.Repeat("word ", 120))},
	} {
		t.Run(name, func(t *testing.T) {
			got := lint(t, c.file)
			for i := range min(len(got), len(c.want)) {
				if strings.HasPrefix(got[i], c.want[i]) {
					got[i] = c.want[i]
				}
			}
			team.WantSame(t, c.want, got)
		})
	}
}

func TestLintCountsWithTheRolesTokenizer(t *testing.T) {
	team.ClearModelEnv(t)
	hindi := team.WriterWith("budget: 1000\n    is: " + strings.Repeat("एक सावधान शोधकर्ता ", 20))
	if got := lint(t, hindi); got != nil {
		t.Errorf("with o200k_base: %s", got)
	}
	got := strings.Join(lint(t, hindi+"model: {tokenizer: cl100k_base}"), "\n")
	_, enough, found := strings.Cut(got, "raise the budget to ")
	if !found {
		t.Fatalf("with cl100k_base: %q", got)
	}
	if got := lint(t, strings.Replace(hindi, "1000", enough, 1)+"model: {tokenizer: cl100k_base}"); got != nil {
		t.Errorf("with the budget that it advised: %s", got)
	}
}
