package teamtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// heldPerKind is how many entries of each kind a recorded case expects in a view. A few show
// that the role still sees that kind, and do not tie the case to every rank of a search.
const heldPerKind = 2

// RecordOptions say which run becomes a case, and of which team.
type RecordOptions struct {
	Run      bb.EntryID
	Team     *team.Team // from [LoadTeam]
	TeamPath string     // as the case file is to name it
	Timeout  time.Duration
}

// A recording is what a board holds of one run.
type recording struct {
	team     *team.Team
	run      bb.Run
	rules    bb.Rules
	tasks    []bb.Task
	posting  bb.Task
	entries  []bb.Entry // of the run, with the episodes that it wrote
	others   []bb.Entry // on its board and on those that it reads
	earlier  []bb.Run   // on its board and in its scope
	receipts map[bb.TaskID][]bb.Receipt

	names *names // of the case that is being made
}

// Record returns a case file made from a run, and how that case fares. It passes unless the team has
// changed since, or the run rested on something that a case cannot give, such as an entry posted to it from outside.
func Record(ctx context.Context, board *bb.Client, o RecordOptions) (source []byte, _ Result, _ error) {
	r, err := readRecording(ctx, board, o)
	if err != nil {
		return nil, Result{}, err
	}
	extents := []extent{onlySeen, allVisible}
	if r.usedVectors() {
		extents = append(extents, citedPinned)
	}
	var first Result
	for _, x := range extents {
		text, result, err := o.settle(ctx, r.makeCase(x))
		if err != nil || result.Pass {
			return text, result, err
		}
		if source == nil {
			source, first = text, result
		}
	}
	return source, first, nil
}

func readRecording(ctx context.Context, board *bb.Client, o RecordOptions) (r *recording, err error) {
	r = &recording{team: o.Team, receipts: map[bb.TaskID][]bb.Receipt{}}
	if r.run, err = runs.Resume(ctx, board, o.Team, o.Run); err != nil {
		return nil, err
	}
	if !slices.Contains(restingStates, r.run.State) {
		return nil, bb.ErrInvalid.With("run %s is %s; a case is made from a run that came to its end, or waits for a person", o.Run, r.run.State)
	}
	var errs [4]error
	r.rules, errs[0] = board.Rules(ctx, r.run.Rules)
	r.tasks, errs[1] = protocol.Collect(board.Tasks(ctx, bb.Filter{Run: o.Run}))
	r.posting, errs[2] = runs.PostingTask(ctx, board, r.run)
	r.earlier, errs[3] = protocol.Collect(board.Runs(ctx, bb.Filter{Board: r.run.Board}))
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	r.earlier = slices.DeleteFunc(r.earlier, func(run bb.Run) bool {
		return run.ID >= o.Run || run.Scope != r.run.Scope || slices.Contains(r.run.Replaces, run.ID)
	})
	return r, cmp.Or(r.readEntries(ctx, board), r.readReceipts(ctx, board))
}

// isAutomatic reports whether an entry is a decision that no person made.
func isAutomatic(e bb.Entry) bool {
	d, _ := protocol.DecisionIn(e)
	return d.Expired || d.Pending != 0
}

func (r *recording) readEntries(ctx context.Context, board *bb.Client) error {
	boards := append([]string{r.run.Board}, r.rules.Reads...)
	slices.Sort(boards)
	for _, name := range slices.Compact(boards) {
		for e, err := range board.Entries(ctx, bb.Filter{Board: name, History: true}) {
			switch {
			case err != nil:
				return err
			case e.Run == r.run.ID && e.Corrects != 0:
				return bb.ErrInvalid.With("a person corrected %s of run %s, which a case cannot script; make one from a run with no correction", e.Corrects, e.Run)
			case e.Run == r.run.ID && isAutomatic(e):
				return bb.ErrInvalid.With("a call of run %s was pending in another run, or met its deadline, which a case cannot script; make one from another run", e.Run)
			case e.Run == r.run.ID && e.Retracted && !e.Removed && slices.ContainsFunc(r.tasks, func(t bb.Task) bool { return slices.Contains(t.Outputs, e.ID) }):
				return bb.ErrInvalid.With("the output %s of run %s was retracted, which a case cannot script; make one from another run", e.ID, e.Run)
			case e.Run == r.run.ID, e.Kind == bb.KindEpisode && slices.ContainsFunc(r.tasks, func(t bb.Task) bool { return t.ID == e.Task }):
				r.entries = append(r.entries, e)
			default:
				r.others = append(r.others, e)
			}
		}
	}
	slices.SortFunc(r.others, func(a, b bb.Entry) int { return cmp.Compare(a.ID, b.ID) })
	return nil
}

func (r *recording) readReceipts(ctx context.Context, board *bb.Client) error {
	for call, err := range board.Calls(ctx, bb.Filter{Run: r.run.ID}) {
		if err != nil {
			return err
		}
		switch receipt, err := board.Receipt(ctx, call.ID); {
		case err != nil:
			return err
		case receipt.Pruned:
			return bb.ErrInvalid.With("the receipts of run %s have been %s, so its replies are gone; run the goal again", r.run.ID, protocol.Fate(receipt))
		case call.Purpose != gate.PurposeProbe:
			r.receipts[call.Task] = append(r.receipts[call.Task], receipt)
		}
	}
	return nil
}

func (r *recording) usedVectors() bool {
	for _, receipt := range linesOf(r.receipts) {
		if slices.ContainsFunc(receipt.Reads, func(read bb.Read) bool { return read.Vector != nil }) {
			return true
		}
	}
	return false
}

func (r *recording) makeCase(x extent) testCase {
	c := testCase{Date: r.run.Today(), Server: r.modelServer()}
	r.addGiven(&c, x)
	c.Name = fmt.Sprintf("run %s: %.60s", r.run.ID, oneLine(r.entries[0].Content()))
	c.Expect = expectation{State: r.run.State, Roles: rolesThatRan(r.tasks, r.posting), Tools: tally{}}
	notes := map[bb.TaskID][]bb.Entry{}
	for _, e := range r.entries {
		notes[e.Task] = append(notes[e.Task], e)
	}
	for _, t := range r.tasks {
		if t.ID != r.posting.ID {
			r.addTask(&c, t, notes[t.ID])
		}
	}
	c.Expect.Tools = toolsThatRan(r.entries, c.Expect.Tools)
	r.expectResults(&c.Expect)
	return c
}

// modelServer is as the last digest found it, or else the last call, since it decides where inputs are divided.
func (r *recording) modelServer() (s modelServer) {
	calls := slices.Concat(slices.Collect(maps.Values(r.receipts))...)
	if len(calls) == 0 {
		return s
	}
	isDigest := func(c bb.Receipt) int { return countTrue(c.Purpose == bb.KindDigest) }
	last := slices.MaxFunc(calls, func(a, b bb.Receipt) int { return cmp.Or(isDigest(a)-isDigest(b), cmp.Compare(a.ID, b.ID)) })
	if s.Window = last.Window; last.Scale > 1 {
		s.TokenRatio = last.Scale
	}
	return s
}

// expectResults expects the result. If several tasks wrote one, which came last was chance, so it expects each as an output.
func (r *recording) expectResults(expect *expectation) {
	results := slices.DeleteFunc(slices.Clone(r.entries), func(e bb.Entry) bool { return e.Kind != r.rules.Result || e.Task == 0 || !e.Current() })
	for _, e := range results {
		c := entryCondition{Equals: new(r.names.refer(e.Text, e.Cites, "")), Data: r.names.referJSON(e.Data, e.Cites)}
		if t := r.names.tasks[e.Task]; len(results) > 1 {
			expect.Outputs = append(expect.Outputs, outputCondition{t.Role, r.names.of[t.Entry], c})
		} else {
			expect.Result = &c
		}
	}
}

// settle tries a case and fits it to what is a matter of a few tokens: how many summaries it takes,
// and which entries are at the edge of a view. It returns the file, and how that fares as it is written.
func (o RecordOptions) settle(ctx context.Context, c testCase) ([]byte, Result, error) {
	for speaker, replies := range c.Replies {
		for i, r := range replies {
			if isSummary(speaker) && (i+1 == len(replies) || replies[i+1].For != r.For) {
				replies[i].Repeat = true
			}
		}
	}
	t := newTrial(&File{team: o.Team}, &c)
	if err := t.perform(ctx, o.Timeout); err != nil {
		return nil, Result{}, err
	}
	t.dropUnusedSummaries()
	t.narrowViews()

	source, err := encodeFile(caseFile{Team: o.TeamPath, Cases: []testCase{c}})
	if err != nil {
		return nil, Result{}, err
	}
	written, err := parse("the recorded case", source, o.Team)
	if err != nil {
		return nil, Result{}, err
	}
	t = newTrial(written, &written.cases[0])
	err = t.perform(ctx, o.Timeout)
	return source, t.result(), err
}

func isSummary(speaker string) bool {
	return strings.HasSuffix(speaker, "."+bb.KindDigest) || strings.HasSuffix(speaker, "."+bb.KindEpisode)
}

func (t *trial) dropUnusedSummaries() {
	for speaker, replies := range t.Replies {
		var kept []reply
		for i := range replies {
			if t.used[&replies[i]] || !isSummary(speaker) {
				kept = append(kept, replies[i])
			}
		}
		if t.Replies[speaker] = kept; kept == nil {
			delete(t.Replies, speaker)
		}
	}
}

// narrowViews keeps, of the entries that a view held in the run, a few that it held in the trial too.
func (t *trial) narrowViews() {
	var kept []viewCondition
	for _, c := range t.Expect.Views {
		var shown []bb.EntryID
		for _, v := range t.viewsOf(c) {
			shown = v.shown
		}
		kinds := map[string]int{}
		c.Holds = slices.DeleteFunc(c.Holds, func(name string) bool {
			id, err := t.names.find(name, shown)
			if err != nil || !slices.Contains(shown, id) {
				return true
			}
			kinds[t.names.entry(id).Kind]++
			return kinds[t.names.entry(id).Kind] > heldPerKind
		})
		if len(c.Holds) > 0 {
			kept = append(kept, c)
		}
	}
	t.Expect.Views = kept
}
