//go:build browser

package browser

import (
	"fmt"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/runs"
)

func TestARerunSaysWhatItReusedAndWhoCorrectedIt(t *testing.T) {
	s := newSite(t)
	first := s.research(researcher)
	rerun, err := runs.Rerun(t.Context(), s.board, first.ID, runs.RerunOptions{})
	s.must(err)
	rerun = s.await(rerun.ID, bb.RunDone)

	tab := s.open("runs/", first.ID)
	tab.click(".heading a", fmt.Sprint("run ", rerun.ID))
	tab.sees(".heading", "5 calls reused")
	tab.click(".tabs a", "Calls")
	tab.click("td a", "c6")
	tab.sees(".note", "Reuses call c1: nothing was sent")
	tab.lacks("summary", "as received")

	correction, err := s.board.Correct(t.Context(), bb.Correction{Entry: rerun.Result, Text: "It goes on.", Author: "kim"})
	s.must(err)
	tab.visit("entries/", correction.ID)
	tab.sees(".facts", fmt.Sprint("Corrects", rerun.Result))
	tab.visit("runs/", rerun.ID)
	tab.sees(".facts", "as corrected by kim")
	tab.lacks(".state", "stale")
	_, err = s.board.Retract(t.Context(), correction.Cites[0])
	s.must(err)
	tab.sees(".heading .state", "stale")
}
