package main

import (
	"fmt"
	"strconv"
	"sync/atomic"

	bb "github.com/chilpan/chilpan/blackboard"
)

const gatherTeam = `
name: gather
result: total
limits: {tasks: 100000}
roles:
  splitter: {when: {kind: goal}, engine: external, writes: {kind: part}}
  worker: {when: {kind: part}, engine: external, writes: {kind: finding}}
  gatherer: {when: {kind: goal, gather: [finding]}, engine: external, writes: {kind: total}}`

func (b *bench) gather() {
	perTask := func(n int) func() float64 {
		return func() float64 {
			s := b.newSite()
			defer s.stop()
			rules := s.addAgents(1, atOnce, gatherTeam)
			var run bb.Run
			seconds := s.together(1, func() { run = s.run(rules, bb.Entry{Kind: bb.KindGoal, Title: strconv.Itoa(n), Text: "Split."}) })
			expect("findings gathered", must(strconv.Atoi(must(s.Entry(s.ctx, run.Result)).Text)), n)
			return seconds * 1e6 / float64(n)
		}
	}
	few, many := b.size(1000), b.size(10_000)
	times := b.alternate(perTask(many), perTask(few))
	b.table.add(fmt.Sprintf("Microseconds a task, in a gather over %d", many), times[0].String(),
		fmt.Sprintf("over %d: %s", few, times[1]), atMost(times[0].median()/times[1].median(), 2))
}

// finishedRuns watches the coordinator's heap while runs come and go, each on a
// board of its own that it searches.
func (b *bench) finishedRuns() {
	s := b.newSite()
	defer s.stop()
	rules := s.addAgents(1, atOnce, "name: read\nroles:\n  reader: {when: {kind: goal}, engine: external, writes: {kind: note}}")
	const parts, atOnce = 5, 50
	each := b.size(50_000 / parts / atOnce)
	var (
		heap   []float64
		boards atomic.Int64
	)
	for range parts {
		s.together(atOnce, func() {
			for range each {
				board := fmt.Sprint("board", boards.Add(1))
				must(s.Import(s.ctx, bb.Import{Board: board, Entries: []bb.Entry{{Kind: bb.KindPassage, Text: planted}}}))
				s.run(rules, bb.Entry{Board: board, Kind: bb.KindGoal, Text: "What does the board hold?"})
			}
		})
		heap = append(heap, s.coordinator.liveHeap())
	}
	b.table.add(fmt.Sprintf("Live heap after %d finished runs", parts*atOnce*each), megabytes(heap[parts-1]),
		fmt.Sprintf("after %d: %s", atOnce*each, megabytes(heap[0])), verdict(heap[parts-1]-heap[0] < 2e6, "flat, within 2 MB"))
}
