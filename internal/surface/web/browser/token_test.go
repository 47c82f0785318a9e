//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// signInWith opens a tab, and pastes a new token into its form.
func (s *site) signInWith(token bb.Token) *tab {
	_, secret, err := s.board.CreateToken(s.Context(), token)
	s.must(err)
	t := s.newTab()
	t.excuse("401", "403", "404")
	t.do(chromedp.Navigate(t.url))
	t.click("input[name=token]", "")
	t.press(secret + "\r")
	t.sees("#token", token.Name)
	t.sees("#link", "live")
	return t
}

func TestAReaderSeesWhatItMayUntilItIsRevoked(t *testing.T) {
	s := newSite(t)
	run := s.research(researcher)
	hidden := s.post(bb.Entry{Board: "elsewhere", Kind: "note", Text: "Not for you."})
	tab := s.signInWith(bb.Token{Name: "ann", Can: []bb.Right{bb.RightRead}, Board: run.Board})

	tab.click("main a", researchGoal)
	tab.sees("main", "This token may not see what the model was shown")
	for _, view := range append(tabsOfARun, "calls") {
		tab.visit("runs/", run.ID, "/", view)
		tab.sees("h1", researchGoal)
	}
	tab.visit("entries/", run.Result)
	tab.sees("h1", "answer")
	for route, says := range map[string]string{
		"calls/c1": "This token may not see this page", "inbox": "needs the right reply", "entries/" + hidden.ID.String(): "not open to this token",
	} {
		tab.visit(route)
		tab.sees("main", says)
	}

	tab.visit("runs/", run.ID)
	_, err := s.board.RevokeToken(s.Context(), "ann")
	s.must(err)
	tab.sees("main", "Not signed in")
	tab.lacks("main", researchGoal)
}

func TestATokenThatMayOnlyReplyWorksTheInbox(t *testing.T) {
	s := newSite(t)
	tab := s.signInWith(bb.Token{Name: "bob", Can: []bb.Right{bb.RightReply}})
	tab.sees("main", "needs the right read")
	tab.visit("inbox")
	tab.sees("main", "Nothing waits for you")

	rules := bb.Rules{Team: "shop", Roles: []bb.Role{{Name: "clerk", When: []string{bb.KindGoal}, Writes: "answer"}}}
	run := s.start(rules, "shop", "Refund me.")
	approval := &protocol.Approval{Key: "k", Tool: "refund", Arguments: []byte(`{"sum":5}`)}
	s.must(protocol.Of(s.board).Finish(s.Context(), s.lease(rules, "clerk").Fence, protocol.Outcome{Approval: approval}))
	tab.sees("main", "Refund me.")
	tab.click("button", "Approve")
	tab.sees("main", "Nothing waits for you")
	s.await(run, bb.RunRunning)

	tab.click("#token", "Sign bob out")
	tab.sees("main", "Not signed in")
}
