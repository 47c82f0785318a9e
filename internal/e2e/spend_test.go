//go:build unix

package e2e

import (
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestADailyCapStopsACustomerUntilItIsRaised(t *testing.T) {
	s := newSite(t).withModel(func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Done.", PromptTokens: 200, CompletionTokens: 100}
	})
	const desk = `
name: desk
result: answer
model: {price: {input: 1, output: 1}}
limits: {daily: {cost: 5}, daily_per_scope: {tokens: 600}}
roles:
  clerk: {when: {kind: goal}, task: Answer., budget: 1500, writes: {kind: answer}}
`
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < time.Minute {
		time.Sleep(left) // real commands have the real clock, and the day must not end beneath them
	}
	s.write("team.yaml", desk)
	s.run("attach", "--board", "support", "--team", "team.yaml")
	ask := func(file, scope string) *process {
		return s.start("coordinator", "run", "--team", file, "--board", "support", "--scope", scope, "Help.")
	}
	ask("team.yaml", "kim").exits(0)
	stopped := ask("team.yaml", "kim").exits(1).says(`stopped at limits.daily_per_scope \(600 tokens\)`).says("coordinator spend --board support").runID()
	ask("team.yaml", "lee").exits(0)
	s.start("coordinator", "spend", "--board", "support").exits(0).prints(`support +\(all\) +2 +600 +0 +0.000600 +5 `).prints(`support +kim +1 +300 +0 +600 `)
	s.start("coordinator", "retry", stopped).exits(1).says("resets at")

	s.write("team.yaml", strings.Replace(desk, "600", "6000", 1))
	s.run("attach", "--board", "support", "--team", "team.yaml")
	s.run("retry", stopped)
	s.run("run", "--team", "team.yaml", "--resume", stopped)
	if rows := list[bb.Spending](s, "spend", "--board", "support", "--scope", "kim"); len(rows) != 2 || rows[1].Spent.Tokens() != 600 || rows[1].Cap.Tokens != 6000 {
		t.Errorf("the spending is %+v", rows)
	}

	s.write("unpriced.yaml", "name: other\nroles:\n  clerk: {when: {kind: goal}, task: Answer., writes: {kind: answer}}\n")
	ask("unpriced.yaml", "park").exits(1).says("has no price; set model.price")
}
