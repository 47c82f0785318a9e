package output

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestRenumberingChangesCitationsAndNoOtherWord(t *testing.T) {
	was, now := []bb.EntryID{4, 12, 13, 15}, []bb.EntryID{54, 13, 90, 15}
	chess := []bb.Entry{{Text: "White opens with e4."}}
	for _, c := range []struct {
		reply, want string
		shown       []bb.Entry
	}{
		{reply: "Yes [e12], and [e13, e4].", want: "Yes [e13], and [e90, e54]."},
		{reply: "Yes (e12), 【e13】 and (source: E15).", want: "Yes (e13), 【e90】 and (source: E15)."},
		{reply: "All of them [e12-e15].", want: "All of them [e13, e90, e15]."},
		{reply: `It is so <cite id="e12">as said</cite>.`, want: `It is so <cite id="e13">as said</cite>.`},
		{reply: "Play e4, or f(e12), at 1e4 [e4].", want: "Play e4, or f(e12), at 1e4 [e54]."},
		{reply: "Play it (e4) [e12].", want: "Play it (e4) [e13].", shown: chess},
		{reply: "Code: `x[e12]`.", want: "Code: `x[e13]`."},
		{reply: "```json\n" + `{"entries": [{"text": "So [e12].", "cites": [` + "\n" + `"e4", "[e13]"], "data": {"move": "e4", "from": "e12"}}]}` + "\n```",
			want: "```json\n" + `{"entries": [{"text": "So [e13].", "cites": [` + "\n" + `"e54", "[e90]"], "data": {"move": "e4", "from": "e13"}}]}` + "\n```", shown: chess},
		{reply: `{"text": "a` + "\n" + `b", "cites": ["e12"]}`, want: `{"text": "a` + "\n" + `b", "cites": ["e13"]}`},
		{reply: `{"sql": "SELECT * FROM row WHERE id = 'e12'"}`, want: `{"sql": "SELECT * FROM row WHERE id = 'e13'"}`},
		{reply: "Made up [e777].", want: "Made up [e777]."},
	} {
		r := NewRenumbering(was, now, c.shown, true)
		if got := r.Reply(c.reply); got != c.want || r.Ambiguous {
			t.Errorf("%s\n got %s (ambiguous: %t)\nwant %s", c.reply, got, r.Ambiguous, c.want)
		}
	}

	r := NewRenumbering(was, now, nil, true)
	if r.Reply("Made up [e90]."); !r.Ambiguous {
		t.Error("an id that the model made up would now cite a source")
	}
}
