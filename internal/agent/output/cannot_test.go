package output

import (
	"testing"

	"github.com/chilpan/chilpan/internal/agent/team"
)

func TestCannotEscalatesInAnyMarkup(t *testing.T) {
	const reason = "no source names `x`"
	for _, around := range [][2]string{
		{"CANNOT: "}, {"CANNOT:"}, {"**CANNOT:** "}, {"**CANNOT**: "}, {"**CANNOT: ", "**"}, {"__CANNOT:__\n\n"},
		{"# CANNOT: "}, {"## CANNOT\n"}, {"> CANNOT: "}, {"- CANNOT: "}, {"> **Cannot:** "}, {"⚠️ CANNOT: "},
		{"`CANNOT:` "}, {"```\nCANNOT: ", "\n```"}, {"```text\nCANNOT: ", "\n```"}, {`"CANNOT: `, `"`}, {"[CANNOT: ", "]"},
		{"CANNOT："}, {"CANNOT : "}, {"CANNOT - "}, {"CANNOT—"}, {"CANNOT. "}, {"cannot: "},
		{"<b>CANNOT:</b> "}, {"<answer>CANNOT: ", "</answer>"}, {"**Answer:** CANNOT: "},
	} {
		reply := around[0] + reason + around[1]
		if got, err := Parse(team.Writes{}, reply); err != nil || got.Cannot != reason || got.Entries != nil {
			t.Errorf("%q gave %+v, %v", reply, got, err)
		}
	}
	for _, reply := range []string{"CANNOT", "**CANNOT:**", `{"entries":[{"text":"CANNOT:"}]}`, `{"entries":[{"text":"a"},{"text":"CANNOT: b"}]}`} {
		if got, err := Parse(team.Writes{Many: 2}, reply); err == nil {
			t.Errorf("%q gave %+v, and needs a repair", reply, got)
		}
	}
}

func TestOtherUsesOfCannotAreAnswers(t *testing.T) {
	for _, reply := range []string{
		"- Cannot: fly\n- Can: swim",
		"Cannot find module x is an error that npm gives.",
		"CANNOT FIND MODULE: npm says so.",
		"**Cannot** is one word.",
		"Cannot - unlike can't - is formal.",
		"CANNOT-FAIL jobs run first.",
		"`CANNOT:` is how a role escalates.",
		`"CANNOT: no source" stands in the log.`,
		"CAN: read\nCANNOT: write",
		`{"cannot": null}`,
	} {
		if got, err := Parse(team.Writes{}, reply); err != nil || len(got.Entries) != 1 || got.Entries[0].Text != reply {
			t.Errorf("%q gave %+v, %v", reply, got, err)
		}
	}
}
