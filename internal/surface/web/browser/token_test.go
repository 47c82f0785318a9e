//go:build browser

package browser

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/surface/web"
)

func (s *site) token(token bb.Token) (secret string) {
	_, secret, err := s.board.CreateToken(s.Context(), token)
	s.must(err)
	return secret
}

// signInWith opens a tab, and pastes a new token into its form.
func (s *site) signInWith(token bb.Token) *tab {
	t := s.newTab()
	t.excuse("401", "403", "404")
	t.do(chromedp.Navigate(t.url))
	t.paste(s.token(token))
	t.sees("#token", token.Name)
	return t
}

func (t *tab) paste(secret string) {
	t.Helper()
	t.click("input[name=token]", "")
	t.press(secret + "\r")
	t.sees("#link", "live")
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
	tab.sees("main", "Sign in again")
	tab.lacks("main", researchGoal)
}

func TestATokenThatMayOnlyReplyWorksTheInbox(t *testing.T) {
	s := newSite(t)
	tab := s.signInWith(bb.Token{Name: "bob", Can: []bb.Right{bb.RightReply}})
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

func TestAPageOffersOnlyWhatItsTokenMay(t *testing.T) {
	s := newSite(t)
	batch, open := s.batch(), s.payment("5").Run.String()
	s.desk()
	row := s.entries(batch.ID, "row")[0].ID.String()
	offers := []struct {
		route, selector string
		needs           bb.Right
	}{
		{"runs/" + open, "#top [href='#/inbox']:not([hidden])", bb.RightReply},
		{"runs/" + open, "main [href^='#/inbox']", bb.RightReply},
		{"runs/" + open, ".actions", bb.RightAdmin},
		{"runs/" + batch.ID.String() + "/calls", "[href^='#/calls/']", bb.RightAdmin},
		{"runs/" + batch.ID.String() + "/rows?row=" + row, ".correction", bb.RightReply},
		{"entries/" + row, ".correction", bb.RightReply},
		{"boards/desk/conversation?scope=ann", ".post", bb.RightPost},
	}
	for _, right := range []bb.Right{bb.RightRead, bb.RightPost, bb.RightReply, bb.RightAdmin} {
		token := bb.Token{Name: string(right), Can: []bb.Right{bb.RightRead, right}}
		tab := s.signInWith(token)
		for _, offer := range offers {
			tab.visit(offer.route)
			tab.lacks("main > [role=alert]", "")
			if got := tab.count(offer.selector) > 0; got != token.May(offer.needs) {
				t.Errorf("with the right %s, whether #/%s has %s is %v", right, offer.route, offer.selector, got)
			}
		}
		tab.click("#token", "out")
		tab.sees("main", "Not signed in")
	}
}

func TestAnExpiredLinkAndAChangedTokenSayToSignInAgain(t *testing.T) {
	s := newSite(t)
	tab := s.newTab()
	tab.excuse("status of 401", "status of 503", "net::ERR_") // A server that stops cuts off what it was answering.
	tab.do(chromedp.Navigate(tab.url + "#token=1.old"))
	tab.sees(".empty", "Sign in again")
	tab.sees(".note", "over an hour old")
	tab.look("sign-in", "")

	evaluate[string](tab, "location.href = '"+s.web.SignInURL()+"'")
	tab.sees("main", "No runs yet")
	s.stopWeb()
	s.serveWith(web.Options{Addr: strings.TrimPrefix(s.web.URL(), "http://"), Token: "another token"})
	tab.sees(".empty", "Your sign-in has ended")
	tab.lacks("#trouble:not([hidden])", "")
}

func TestSigningOutEndsTheCookie(t *testing.T) {
	s := newSite(t)
	tab := s.open("")
	tab.excuse("status of 401")
	status := s.web.URL() + "/api/v1/status"
	jar, err := chromedp.Call(tab.ctx, network.GetCookies, network.GetCookiesParams{URLs: []string{status}})
	s.must(err)
	answersACopy := func(key string, want int) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), "GET", status, nil)
		request.Header.Set("Chilpan-Page-Key", key)
		for _, cookie := range jar.Cookies {
			request.AddCookie(&http.Cookie{Name: cookie.Name, Value: cookie.Value})
		}
		response, err := http.DefaultClient.Do(request)
		s.must(err)
		if s.must(response.Body.Close()); response.StatusCode != want {
			t.Errorf("a copy of the cookie gets %d, want %d", response.StatusCode, want)
		}
	}
	key := evaluate[string](tab, "localStorage.pageKey")
	answersACopy("", http.StatusUnauthorized)
	answersACopy(key, http.StatusOK)
	tab.click("#token", "Sign out")
	tab.sees(".empty", "Not signed in")
	answersACopy(key, http.StatusUnauthorized)
}

func TestSigningOutDiscardsTheDraftsOfEveryTab(t *testing.T) {
	s := newSite(t)
	s.payment("5")
	tab := s.open("inbox")
	tab.excuse("status of 401")
	tab.fill("textarea", "For my eyes only.")
	const stored = `Object.values(sessionStorage).join().includes("my eyes")`
	tab.until(stored)

	evaluate[bool](tab, `(window.other = open(location.origin)), other.sessionStorage.clear(), true`)
	tab.until(`other.document.querySelector("#link.done") && Object.keys(other.localStorage).join().includes("has drafts")`)
	evaluate[bool](tab, `(other.confirm = () => (window.asked = true)), other.document.querySelector("#token").click(), true`)
	tab.until("window.asked && !%s", stored)
}
