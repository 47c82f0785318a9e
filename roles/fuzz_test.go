package roles

import (
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// wantKept checks that an outcome which passes as valid keeps the role's contract.
func wantKept(t *testing.T, w writes, outcome bb.Outcome, err error) {
	if err != nil || w.validate(outcome.Entries, []bb.EntryID{1}) != nil {
		return
	}
	if _, err := plainjson.Marshal(outcome); err != nil || outcome.Cannot != "" && len(outcome.Entries) > 0 || len(outcome.Entries) > max(w.many, 1) {
		t.Errorf("%+v: %v", outcome, err)
	}
	for _, e := range outcome.Entries {
		marks, err := contract.Marks(e.Text)
		unseen := err != nil || slices.ContainsFunc(append(marks, e.Cites...), func(id bb.EntryID) bool { return id != 1 })
		if e.Validate() != nil || unseen || w.cite && len(e.Cites) == 0 {
			t.Errorf("%+v passed", e)
		}
	}
}

func FuzzAValidReplyKeepsTheContract(f *testing.F) {
	f.Add(`Sure: {"entries":[{"text":"a [e1]","cites":["[e1]"],"confidence":0.5}],"cannot":null}`, true)
	f.Add("<think>x</think>Yes [e1, e99999999999999999999].", false)
	f.Add("CANNOT: no source", false)
	f.Fuzz(func(t *testing.T, reply string, structured bool) {
		w := writes{kind: "answer", cite: true}
		if structured {
			w.many = 2
		}
		outcome, err := w.parse(reply)
		wantKept(t, w, outcome, err)
	})
}

func FuzzValidCommandOutputKeepsTheContract(f *testing.F) {
	f.Add(`{"text":"a","data":{"b":[1]},"cites":["e1"]}` + "\n" + `{"text":"b","key":"k","if_version":0,"time":"2024-05-31T09:30:00+09:00"}`)
	f.Add(`{"cannot":"why"} null`)
	f.Fuzz(func(t *testing.T, output string) {
		outcome, err := parseLines([]byte(output))
		wantKept(t, writes{kind: "answer", many: 3}, outcome, err)
	})
}
