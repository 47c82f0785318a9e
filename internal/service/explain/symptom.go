package explain

import (
	"fmt"
	"math"
)

// A Finding is one thing that is wrong with a role. Its reason is left_out, repairs,
// failed_checks, escalations, failures, confidence, uncited or token_drift.
type Finding struct {
	Cause
	Recent  float64  `json:"recent"`
	Earlier *float64 `json:"earlier,omitempty"` // nil if the recent value is wrong by itself
}

// The measures of a task.
const (
	leftOut      = "left_out"
	repairs      = "repairs"
	failedChecks = "failed_checks"
	escalations  = "escalations"
	failures     = "failures"
	confidence   = "confidence"
	uncited      = "uncited"
	tokenDrift   = "token_drift"
)

// A symptom is a change in a measure that is worth a person's time.
type symptom struct {
	measure string
	change  float64 // the least that matters, in the direction that is worse
	format  string  // takes the recent and the earlier mean, in percent
	setting string
}

var symptoms = []symptom{
	{leftOut, +0.10, "views leave out %.0f%% of the evidence, by score, up from %.0f%%", "budget"},
	{repairs, +0.15, "%.0f%% of tasks need a repair, up from %.0f%%", "writes"},
	{failedChecks, +0.15, "%.0f%% of tasks fail a check, up from %.0f%%", "check"},
	{escalations, +0.15, "%.0f%% of tasks escalate, up from %.0f%%", "sees"},
	{failures, +0.15, "%.0f%% of tasks fail, up from %.0f%%", "attempts"},
	{confidence, -0.10, "its mean confidence is %.0f%%, down from %.0f%%", "check.min_confidence"},
	{uncited, +0.15, "%.0f%% of the hits that it is shown are never cited, up from %.0f%%", "sees.kinds"},
	{tokenDrift, +0.10, "the server counts %.0f%% of the tokens that we do, up from %.0f%%", "model.tokenizer"},
	{tokenDrift, -0.10, "the server counts %.0f%% of the tokens that we do, down from %.0f%%", "model.tokenizer"},
}

const (
	// beyondChance is how many standard errors a change must span. With nine
	// symptoms for every role, the usual two would often cry wolf.
	beyondChance = 3
	// tolerableDrift is what a chat template and a kindred tokenizer can account for.
	tolerableDrift = 0.2
)

func diagnose(role string, earlier, recent samples) []Finding {
	findings, changed := []Finding{}, map[string]bool{}
	for _, s := range symptoms {
		before, after := earlier[s.measure], recent[s.measure]
		if len(before) < fewest || len(after) < fewest {
			continue
		}
		was, is := mean(before), mean(after)
		if (is-was)/s.change < 1 || math.Abs(is-was) < beyondChance*math.Hypot(standardError(before), standardError(after)) {
			continue
		}
		changed[s.measure] = true
		findings = append(findings, Finding{Cause{Reason: s.measure, Text: fmt.Sprintf(s.format, 100*is, 100*was)}.see(role, s.setting), is, &was})
	}
	if values := recent[uncited]; !changed[uncited] && len(values) >= fewest && mean(values) == 1 {
		c := because(uncited, "in %d tasks it cited nothing that search brought in", len(values))
		findings = append(findings, Finding{Cause: c.see(role, "sees.kinds"), Recent: 1})
	}
	if values := recent[tokenDrift]; !changed[tokenDrift] && len(values) >= fewest && math.Abs(mean(values)-1) > tolerableDrift {
		c := because(tokenDrift, "the server counts %.0f%% of the tokens that we do", 100*mean(values))
		findings = append(findings, Finding{Cause: c.see(role, "model.tokenizer"), Recent: mean(values)})
	}
	return findings
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// standardError is that of the mean.
func standardError(values []float64) float64 {
	m, n, squares := mean(values), float64(len(values)), 0.0
	for _, v := range values {
		squares += (v - m) * (v - m)
	}
	return math.Sqrt(squares / (n - 1) / n)
}
