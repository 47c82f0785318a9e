package explain

import (
	"math/rand/v2"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// work records one task of a role that is healthy, or ill in every way.
func (f fixture) work(hit bb.EntryID, ill bool) {
	rules := bb.Rules{Team: "test", Roles: []bb.Role{{Name: "worker", When: []string{"goal"}, Writes: "answer"}}}
	goal := must(f.Start(f.ctx, rules, bb.Entry{Board: "b", Kind: "goal", Text: "Go."})).ID
	l := f.lease("worker")
	r := bb.Receipt{Call: bb.Call{Budget: 2000}, Tokens: 1000, Included: []bb.Placement{{ID: hit, Layer: "sources", Score: 1, Reason: "words"}}}
	purposes, counted, verdict, sure, cites := []string{"task"}, 1000, `{"pass":true}`, 0.9, hit
	if ill {
		r.Omitted = []bb.Placement{{ID: goal, Layer: "sources", Score: 1}}
		purposes, counted, verdict, sure, cites = []string{"task", "repair"}, 1300, `{"pass":false}`, 0.6, goal
	}
	for _, r.Purpose = range purposes {
		call := must(f.Reserve(f.ctx, l.Fence, r))
		must(0, f.Settle(f.ctx, protocol.Settlement{Call: call, State: bb.CallDone, Usage: bb.Usage{Calls: 1, PromptTokens: counted}}))
	}
	must(f.Note(f.ctx, l.Fence, bb.Entry{Kind: bb.KindVerdict, Data: []byte(verdict)}))
	if ill && l.Task.ID%3 == 0 {
		f.finish(l, protocol.Outcome{Cannot: "no source"})
	} else {
		f.finish(l, writes(bb.Entry{Text: "So.", Confidence: &sure, Cites: []bb.EntryID{cites}}))
	}
}

func reasons(findings []Finding) (all []string) {
	for _, finding := range findings {
		all = append(all, finding.Reason)
	}
	return all
}

func TestDoctorFindsDecay(t *testing.T) {
	f := newFixture(t)
	hit := f.post(bb.Entry{Text: "Otters eat."})
	for range 32 {
		f.work(hit, false)
	}
	for range 7 {
		f.work(hit, true)
	}
	if c := must(Doctor(f.ctx, f.Client.Client, "", ""))[0]; c.Tasks != 39 || c.Earlier != 0 || len(c.Findings) > 0 {
		t.Errorf("with too few tasks: %+v", c)
	}
	for range 25 {
		f.work(hit, true)
	}
	c := must(Doctor(f.ctx, f.Client.Client, "b", "test"))[0]
	if want := []string{leftOut, repairs, failedChecks, escalations, confidence, uncited, tokenDrift}; !slices.Equal(reasons(c.Findings), want) {
		t.Fatalf("found %+v, want %v", c.Findings, want)
	}
	f.expect(c.Findings[0].Cause, leftOut, "50% of the evidence", "up from 0%", "roles.worker.budget")
	f.expect(c.Findings[6].Cause, tokenDrift, "130%", "roles.worker.model.tokenizer")
	if others := must(Doctor(f.ctx, f.Client.Client, "", "another")); len(others) > 0 {
		t.Errorf("another team has %+v", others)
	}
}

func TestSomeFaultsNeedNoComparison(t *testing.T) {
	recent := samples{tokenDrift: slices.Repeat([]float64{1.4}, minSamples), uncited: slices.Repeat([]float64{1}, minSamples)}
	if got := reasons(diagnose("r", nil, recent)); !slices.Equal(got, []string{uncited, tokenDrift}) {
		t.Errorf("found %v", got)
	}
}

// The docs give this figure.
func TestChanceSeldomPassesForDecay(t *testing.T) {
	const roles = 5000
	random, alarms := rand.New(rand.NewPCG(1, 2)), 0
	draw := func() samples {
		s := samples{}
		for range minSamples {
			for _, event := range []string{repairs, failedChecks, escalations, failures} {
				s.addBool(event, random.Float64() < 0.25)
			}
			for _, share := range []string{leftOut, confidence, uncited} {
				s.add(share, random.Float64())
			}
		}
		return s
	}
	for range roles {
		if len(diagnose("r", draw(), draw())) > 0 {
			alarms++
		}
	}
	if t.Logf("%d of %d steady roles", alarms, roles); alarms > roles*3/100 {
		t.Error("that is too many false alarms")
	}
}
