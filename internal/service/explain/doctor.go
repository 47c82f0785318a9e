package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	// EnoughTasks is how many finished tasks a role needs before its recent ones
	// are compared with its earlier ones. Half as many will do for a fault that
	// needs no comparison.
	EnoughTasks = 2 * minSamples

	minSamples = 20
	maxRecent  = 50
	maxEarlier = 150
)

// A Checkup is the health of one role.
type Checkup struct {
	Team     string    `json:"team"`
	Role     string    `json:"role"`
	Tasks    int       `json:"tasks"`   // finished
	Recent   int       `json:"recent"`  // the newest of them, which were examined
	Earlier  int       `json:"earlier"` // those they were compared with; zero if there are too few
	Findings []Finding `json:"findings"`
}

// Doctor looks for declining quality in every role that has finished a task. A board
// name or a team, if given, limits it to those.
func Doctor(ctx context.Context, board *bb.Client, name, team string) ([]Checkup, error) {
	f := bb.Filter{Board: name}
	byRole := map[[2]string][]bb.Task{}
	for t, err := range board.Tasks(ctx, f) {
		if err != nil {
			return nil, err
		}
		if role := [2]string{t.Team, t.Role}; !t.State.Open() && t.State != bb.TaskCancelled && cmp.Or(team, t.Team) == t.Team {
			byRole[role] = append(byRole[role], t)
		}
	}
	h, err := readHistory(ctx, board, f)
	if err != nil {
		return nil, err
	}
	checkups := []Checkup{}
	for _, role := range slices.SortedFunc(maps.Keys(byRole), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		early, late := windows(byRole[role])
		earlier, err := h.measure(ctx, early)
		if err != nil {
			return nil, err
		}
		recent, err := h.measure(ctx, late)
		if err != nil {
			return nil, err
		}
		checkups = append(checkups, Checkup{role[0], role[1], len(byRole[role]), len(late), len(early), diagnose(role[1], earlier, recent)})
	}
	return checkups, nil
}

// windows picks the newest tasks, and earlier ones from the role's whole life, so
// that a slow decline shows too.
func windows(tasks []bb.Task) (earlier, recent []bb.Task) {
	switch {
	case len(tasks) < minSamples:
		return nil, nil
	case len(tasks) < EnoughTasks:
		return nil, tasks[len(tasks)-minSamples:]
	}
	before := len(tasks) - min(len(tasks)/2, maxRecent)
	for i := range min(before, maxEarlier) {
		earlier = append(earlier, tasks[i*before/min(before, maxEarlier)])
	}
	return earlier, tasks[before:]
}

// A history is the calls and the verdicts of tasks.
type history struct {
	board       *bb.Client
	calls       map[bb.TaskID][]bb.Call
	checkFailed map[bb.TaskID]bool // has only the tasks that were checked
}

func readHistory(ctx context.Context, board *bb.Client, f bb.Filter) (history, error) {
	h := history{board, map[bb.TaskID][]bb.Call{}, map[bb.TaskID]bool{}}
	for c, err := range board.Calls(ctx, f) {
		if err != nil {
			return h, err
		}
		h.calls[c.Task] = append(h.calls[c.Task], c)
	}
	f.Kinds, f.History = []string{bb.KindVerdict}, true
	for e, err := range board.Entries(ctx, f) {
		if err != nil {
			return h, err
		}
		var verdict struct{ Pass bool }
		if e.System && json.Unmarshal(e.Data, &verdict) == nil {
			h.checkFailed[e.Task] = h.checkFailed[e.Task] || !verdict.Pass
		}
	}
	return h, nil
}

// samples hold one value of each measure for each task that it applies to. A
// task counts once however many calls it made, since those are not independent.
type samples map[string][]float64

func (s samples) add(measure string, value float64) { s[measure] = append(s[measure], value) }

func (s samples) addBool(measure string, happened bool) {
	if happened {
		s.add(measure, 1)
	} else {
		s.add(measure, 0)
	}
}

func (h history) measure(ctx context.Context, tasks []bb.Task) (samples, error) {
	s := samples{}
	for _, t := range tasks {
		s.addBool(escalations, t.State == bb.TaskEscalated)
		s.addBool(failures, t.State == bb.TaskFailed)
		if failed, checked := h.checkFailed[t.ID]; checked {
			s.addBool(failedChecks, failed)
		}
		cited, err := h.measureOutputs(ctx, s, t)
		if err != nil {
			return nil, err
		}
		calls := h.calls[t.ID]
		own := slices.IndexFunc(calls, func(c bb.Call) bool {
			return c.Purpose == "task" && (c.State == bb.CallDone || c.State == bb.CallRejected)
		})
		if own < 0 {
			continue
		}
		s.addBool(repairs, slices.ContainsFunc(calls, func(c bb.Call) bool { return c.Purpose == "repair" }))
		r, err := h.board.Receipt(ctx, calls[own].ID)
		if err != nil {
			return nil, err
		}
		s.measureView(r, cited)
	}
	return s, nil
}

// measureOutputs samples the confidence of a task's outputs, and returns what they cite.
func (h history) measureOutputs(ctx context.Context, s samples, t bb.Task) (cited []bb.EntryID, err error) {
	var stated []float64
	for _, id := range t.Outputs {
		e, err := h.board.Entry(ctx, id)
		if err != nil {
			return nil, err
		}
		if cited = append(cited, e.Cites...); e.Confidence != nil {
			stated = append(stated, *e.Confidence)
		}
	}
	if len(stated) > 0 {
		s.add(confidence, mean(stated))
	}
	return cited, nil
}

func (s samples) measureView(r bb.Receipt, cited []bb.EntryID) {
	// A short prompt says more about the chat template than about the tokenizer.
	if r.Tokens >= 200 && r.Usage.PromptTokens > 0 {
		s.add(tokenDrift, float64(r.Usage.PromptTokens)/float64(r.Tokens+r.ReturnedReasoning))
	}
	// Evidence is weighed by its score, so that a long tail of weak hits counts for little.
	var kept, lost, hits, unused float64
	for _, p := range r.Included {
		if p.Layer != "sources" || p.Reason == "pinned" {
			continue
		}
		if kept += p.Score; p.Reason != "input" {
			if hits++; !slices.Contains(cited, p.ID) {
				unused++
			}
		}
	}
	for _, p := range r.Omitted {
		if p.Layer == "sources" {
			lost += cmp.Or(p.Score, 1) // a condensed input has no score
		}
	}
	if kept+lost > 0 {
		s.add(leftOut, lost/(kept+lost))
	}
	if hits > 0 && len(cited) > 0 { // a role that cites nothing may not have been asked to
		s.add(uncited, unused/hits)
	}
}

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

// A threshold is how far a measure must move to be reported.
type threshold struct {
	measure   string
	minChange float64 // its sign is the direction that is worse
	format    string  // takes the recent and the earlier mean, in percent
	setting   string
}

var thresholds = []threshold{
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
	// minStandardErrors is how many standard errors a change must span. With nine
	// thresholds for every role, the usual two would raise many false alarms.
	minStandardErrors = 3
	// maxTokenDrift is the drift that a chat template and a similar tokenizer can explain.
	maxTokenDrift = 0.2
)

func diagnose(role string, earlier, recent samples) []Finding {
	findings, changed := []Finding{}, map[string]bool{}
	for _, s := range thresholds {
		before, after := earlier[s.measure], recent[s.measure]
		if len(before) < minSamples || len(after) < minSamples {
			continue
		}
		was, is := mean(before), mean(after)
		if (is-was)/s.minChange < 1 || math.Abs(is-was) < minStandardErrors*math.Hypot(stdErrOfMean(before), stdErrOfMean(after)) {
			continue
		}
		changed[s.measure] = true
		findings = append(findings, Finding{Cause{Reason: s.measure, Text: fmt.Sprintf(s.format, 100*is, 100*was)}.withSetting(role, s.setting), is, &was})
	}
	if values := recent[uncited]; !changed[uncited] && len(values) >= minSamples && mean(values) == 1 {
		c := because(uncited, "in %d tasks it cited nothing that search brought in", len(values))
		findings = append(findings, Finding{Cause: c.withSetting(role, "sees.kinds"), Recent: 1})
	}
	if values := recent[tokenDrift]; !changed[tokenDrift] && len(values) >= minSamples && math.Abs(mean(values)-1) > maxTokenDrift {
		c := because(tokenDrift, "the server counts %.0f%% of the tokens that we do", 100*mean(values))
		findings = append(findings, Finding{Cause: c.withSetting(role, "model.tokenizer"), Recent: mean(values)})
	}
	return findings
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func stdErrOfMean(values []float64) float64 {
	m, n, squares := mean(values), float64(len(values)), 0.0
	for _, v := range values {
		squares += (v - m) * (v - m)
	}
	return math.Sqrt(squares / (n - 1) / n)
}
