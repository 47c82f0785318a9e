package output

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
)

func TestOnlyAFragmentMayBeLeftOutOfARepair(t *testing.T) {
	w := team.Writes{Kind: "finding", Many: 2, Words: [2]int{2, 3}}
	for text, want := range map[string]string{
		"Finished":           `in entry 2, which starts "Finished", the text must have 2 to 3 words, and has 1; correct that entry or leave it out`,
		"One word too many.": `in entry 2, which starts "One word too many.", the text must have 2 to 3 words, and has 4`,
	} {
		err := Validate(w, []bb.Write{{Entry: bb.Entry{Text: "Leases expire."}}, {Entry: bb.Entry{Text: text}}}, nil)
		if err == nil || err.Error() != want {
			t.Errorf(" got %v\nwant %s", err, want)
		}
	}
}
