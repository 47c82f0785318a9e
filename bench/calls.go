package main

import (
	"fmt"
	"strconv"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// replyWords make a reply of about 200 tokens.
const replyWords = 180

func (b *bench) modelSteps() {
	var receipt float64
	n := b.size(20)
	peer := func(flags ...string) func() float64 {
		return func() float64 {
			model := b.spawn("model", "0s", strconv.Itoa(replyWords))
			defer model.stop()
			return b.peer(concurrency, n, append(flags, "--model", model.readyLine)...).rate()
		}
	}
	rates := b.alternate(func() (rate float64) { rate, receipt = b.conversations(n); return rate },
		peer(), peer("--async"), peer("--approximate"), peer("--approximate", "--async"))
	best, guessing := faster(rates[1], rates[2]), faster(rates[3], rates[4])
	b.table.add("Whole model steps a second, 64 at once", rates[0].String(), "LangGraph "+best.String(), atLeast(rates[0].median()/best.median(), 5))
	b.table.add("", "", "estimating tokens from length: "+guessing.String(), fmt.Sprintf("%.2f×", rates[0].median()/guessing.median()))
	b.table.add("Bytes of receipts for one such step", fmt.Sprintf("%.0f", receipt), "LangGraph keeps none", verdict(receipt <= 3000, "at most 3,000"))
}

// conversations has a model answer itself in 64 runs at once. It returns the steps
// a second, and the bytes of receipts for each. Summaries are timed, but not counted as steps.
func (b *bench) conversations(steps int) (rate, receipt float64) {
	s := b.deploy()
	func() {
		defer s.stop()
		rules := s.addAgents(1, concurrency, s.addModel(0, replyWords)+`
name: talk
roles:
  talker:
    when: {kind: turn, self: true}
    task: Carry on from the last message.
    budget: 4000
    writes: {kind: turn}`)
		rules.Roles[0].Where = "len(path) < 1"
		s.run(rules, bb.Entry{Kind: "turn", Text: "Begin."})
		rules.Roles[0].Where = fmt.Sprint("len(path) < ", steps)
		rate = float64(concurrency*steps) / s.timeConcurrent(concurrency, func() {
			expect("tasks", s.run(rules, bb.Entry{Kind: "turn", Text: "Begin."}).Tasks, steps)
		})
	}()
	used, _ := bytesIn(s.dir, "calls", "receipts", "replies")
	return rate, used / float64(concurrency*steps+1)
}

const answerTeam = `
name: answer
result: answer
roles:
  assistant: {when: {kind: goal}, task: Reply to the newest message., budget: 4000, writes: {kind: answer}}`

func (b *bench) scale() {
	const latency = 200 * time.Millisecond
	s := b.deploy()
	defer s.stop()
	teamFile, w := s.addModel(latency, 40)+answerTeam, newGenerator(1)

	// work posts goals to a standing board, a scope each, and sees them all answered.
	var rules bb.Rules
	boards := 0
	work := func(goals int) (seconds float64, promptTokens int) {
		boards++
		batch := bb.Import{Board: fmt.Sprint("queue", boards), Wake: true}
		for i := range goals {
			batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindGoal, Scope: strconv.Itoa(i), Text: w.prose(350)})
		}
		must(s.Attach(s.ctx, batch.Board, rules))
		must(s.Import(s.ctx, batch))
		return s.drain(batch.Board, goals)
	}

	var one float64
	agents := 0
	for n := 1; n <= max(b.size(concurrency), 4); n *= 4 {
		rules, agents = s.addAgents(n-agents, 1, teamFile), n
		for boards == 0 || s.agentsOf(fmt.Sprint("queue", boards)) < n { // until each has loaded its tokenizer
			work(3 * n)
		}
		goals, tokens := n*b.size(50), 0
		rate := b.alternate(func() (seconds float64) {
			seconds, tokens = work(goals)
			return float64(goals) / seconds
		})[0].median()
		work, figure := fmt.Sprintf("%d agent processes", n), fmt.Sprintf("%.1f", rate)
		if n == 1 {
			one = rate
			b.table.add(fmt.Sprintf("Steps a second of one agent process (%d-token prompts, a 200 ms model)", tokens/goals), figure, "the model alone: 5.0", "")
		} else {
			b.table.add(work, figure, fmt.Sprintf("linear: %.1f", one*float64(n)), atLeast(rate/one/float64(n), 0.9))
		}
	}
}

// drain waits for a board's runs. It returns the time from the first lease to the last
// run's end, by the coordinator's clock, and their prompt tokens.
func (s *deployment) drain(board string, want int) (seconds float64, promptTokens int) {
	var runs []bb.Run
	for run, err := range s.Runs(s.ctx, bb.Filter{Board: board, Newest: true, Limit: 1}) {
		s.await(must(run, err).ID) // wait for the newest first, so that polling the rest barely slows the agents
	}
	for run, err := range s.Runs(s.ctx, bb.Filter{Board: board}) {
		runs = append(runs, s.await(must(run, err).ID))
	}
	expect("runs", len(runs), want)
	began := time.Now()
	for task, err := range s.Tasks(s.ctx, bb.Filter{Board: board}) {
		if must(task, err).Started.Before(began) {
			began = task.Started
		}
	}
	for _, run := range runs {
		seconds = max(seconds, run.Updated.Sub(began).Seconds())
		promptTokens += s.promptTokens(run.ID)
	}
	return seconds, promptTokens
}

// promptTokens adds up every call of a run, by the receipts' own count.
func (s *deployment) promptTokens(run bb.EntryID) (tokens int) {
	for call, err := range s.Calls(s.ctx, bb.Filter{Run: run}) {
		tokens += must(call, err).Reserved.PromptTokens
	}
	return tokens
}

// agentsOf counts the agents that worked a board's tasks.
func (s *deployment) agentsOf(board string) int {
	agents := map[string]bool{}
	for task, err := range s.Tasks(s.ctx, bb.Filter{Board: board}) {
		agents[must(task, err).Agent] = true
	}
	return len(agents)
}

func (b *bench) tokens() {
	s := b.deploy()
	defer s.stop()
	rules, w := s.addAgents(1, 1, s.addModel(0, replyWords)+answerTeam), newGenerator(0)
	var (
		sent, resent, history int
		messages              []string // a goal, its answer, the next goal
	)
	turns := b.size(200)
	for range turns {
		goal := bb.Entry{Board: "chat", Kind: bb.KindGoal, Text: w.prose(replyWords)}
		run := s.run(rules, goal)
		tokens := s.promptTokens(run.ID)
		expectAtLeast("prompt tokens in a turn", tokens, replyWords)
		sent, messages = sent+tokens, append(messages, goal.Text, must(s.Entry(s.ctx, run.Result)).Text)
	}
	for i, message := range b.countTokens(messages) {
		if history += message.Tokens; i%2 == 0 {
			resent += history
		}
	}
	b.table.add(fmt.Sprintf("Prompt tokens over %d turns of %d tokens, summaries included", turns, history/turns),
		strconv.Itoa(sent), fmt.Sprint("resending the history: ", resent), atLeast(float64(resent)/float64(sent), 8))
}
