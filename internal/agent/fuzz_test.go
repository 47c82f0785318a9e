package agent

import (
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// wantKept checks that an outcome which passes as valid keeps the role's contract.
func wantKept(t *testing.T, w team.Writes, outcome protocol.Outcome, err error) {
	if err != nil || output.Validate(w, outcome.Entries, []bb.EntryID{1}) != nil {
		return
	}
	if _, err := plainjson.Marshal(outcome); err != nil || outcome.Cannot != "" && len(outcome.Entries) > 0 || len(outcome.Entries) > max(w.Many, 1) {
		t.Errorf("%+v: %v", outcome, err)
	}
	for _, e := range outcome.Entries {
		marks, err := contract.Marks(e.Text)
		unseen := err != nil || slices.ContainsFunc(append(marks, e.Cites...), func(id bb.EntryID) bool { return id != 1 })
		if e.Validate() != nil || unseen || w.Cite && len(e.Cites) == 0 {
			t.Errorf("%+v passed", e)
		}
	}
}

func FuzzAValidReplyKeepsTheContract(f *testing.F) {
	f.Add(`Sure: {"entries":[{"text":"a [e1]","cites":["[e1]"],"confidence":0.5}],"cannot":null}`, true)
	f.Add("<think>x</think>Yes [e1, e99999999999999999999].", false)
	f.Add("CANNOT: no source", false)
	f.Fuzz(func(t *testing.T, reply string, structured bool) {
		w := team.Writes{Kind: "answer", Cite: true}
		if structured {
			w.Many = 2
		}
		outcome, err := output.Parse(w, reply)
		wantKept(t, w, outcome, err)
	})
}

func FuzzValidCommandOutputKeepsTheContract(f *testing.F) {
	f.Add(`{"text":"a","data":{"b":[1]},"cites":["e1"]}` + "\n" + `{"text":"b","key":"k","if_version":0,"time":"2024-05-31T09:30:00+09:00"}`)
	f.Add(`{"cannot":"why"} null`)
	f.Fuzz(func(t *testing.T, printed string) {
		outcome, err := parseLines([]byte(printed))
		wantKept(t, team.Writes{Kind: "answer", Many: 3}, outcome, err)
	})
}
