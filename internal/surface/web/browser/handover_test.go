//go:build browser

package browser

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestAPersonAnswersInARolesPlaceOrDismissesIt(t *testing.T) {
	s := newSite(t)
	rules := bb.Rules{Team: "shop", Result: "answer", Serial: bb.SerialAll, Handover: true, Roles: []bb.Role{{Name: "clerk", When: []string{bb.KindGoal}, Writes: "answer"}}}
	escalate := func(why string) {
		s.must(protocol.Of(s.board).Finish(s.Context(), s.lease(rules, "clerk").Fence, protocol.Outcome{Cannot: why}))
	}
	first, second := s.start(rules, "shop", "Get me a person."), s.start(rules, "shop", "Is <b>anyone</b> there?")
	escalate("the customer asks for a person")

	tab := s.signInWith(bb.Token{Name: "kim", Can: []bb.Right{bb.RightRead, bb.RightReply}})
	tab.visit("runs/", second)
	tab.sees("main", "a person has taken over the conversation in task t1")
	tab.visit("inbox")
	tab.sees(".later", "Is <b>anyone</b> there?")
	tab.click(openAsk+"textarea", "")
	tab.press("Kim here.")
	tab.click("button", "Answer in its place")
	tab.sees("main", "Nothing waits for you")
	result, err := s.board.Entry(s.Context(), s.await(first, bb.RunDone).Result)
	if s.must(err); result.Text != "Kim here." || result.Author != "kim" {
		t.Errorf("the result is %+v", result)
	}

	escalate("still angry")
	tab.sees("main", "still angry")
	tab.click("button", "Dismiss")
	tab.sees("main", "Nothing waits for you")
}
