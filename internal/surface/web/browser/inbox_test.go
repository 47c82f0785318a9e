//go:build browser

package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// openAsk starts the selector of something in an ask that still waits.
const openAsk = ".ask:not(.answered) "

var bank = bb.Rules{Team: "bank", Result: "answer", Roles: []bb.Role{{Name: "clerk", When: []string{bb.KindGoal}, Writes: "answer"}}}

// askToPay makes the bank's next task ask whether it may pay that much.
func (s *site) askToPay(amount string) bb.Task {
	return s.finish(bank, "clerk", protocol.Outcome{Approval: &protocol.Approval{Key: amount, Tool: "pay", Arguments: []byte(`{"amount":` + amount + `}`)}})
}

// payment starts a run of the bank that asks so.
func (s *site) payment(amount string) bb.Task {
	s.start(bank, "bank", "Pay my bill.")
	return s.askToPay(amount)
}

func (s *site) stillWaits(task bb.Task) {
	s.Helper()
	if now, err := s.board.Task(s.Context(), task.ID); err != nil || now.State != bb.TaskWaiting {
		s.Fatalf("task %s is %s (%v), want it waiting", task.ID, now.State, err)
	}
}

func editorOf(schema string) bb.Rules {
	editor := bb.Role{Name: "editor", When: []string{bb.KindGoal}, Writes: "verdict", Person: &bb.Contract{Schema: []byte(schema)}}
	return bb.Rules{Team: "newsroom", Result: "verdict", Roles: []bb.Role{editor}}
}

func TestADraftOutlastsBackReloadAndPaging(t *testing.T) {
	s := newSite(t)
	first := s.start(bank, "bank", "An early task, which asks late.")
	for i := range 10 {
		s.start(editorOf(""), "news", fmt.Sprint("Article ", i+1))
	}
	const box, draft = `[aria-label="Reply to t11"] textarea`, "두 번째 문단을\n고쳐 주세요"
	tab := s.open("inbox")
	tab.fill(box, draft)

	tab.click(`[aria-label="Reply to t11"] .source a`, "e11")
	tab.sees("h1", "goal e11")
	tab.back()
	tab.holds(box, draft)
	tab.reload()
	tab.holds(box, draft)

	// An older task's ask pushes it to the second page, but not off the screen.
	s.askToPay("5")
	tab.sees("#waiting", "11")
	tab.sees(".pager", "of 11")
	tab.holds(box, draft)
	tab.click(".pager a", "Next")
	tab.lacks("main", "Article 9")
	tab.holds(box, draft)
	tab.click("button", "Reply")
	if got := s.entry(s.await(first+10, bb.RunDone).Result).Text; got != draft {
		t.Errorf("the verdict is %q", got)
	}
	tab.sees("[role=status]", "Your reply was taken")
	tab.reload()
	tab.lacks("main", "고쳐")
}

func TestADraftStaysBesideWhatHappened(t *testing.T) {
	s := newSite(t)
	task := s.payment("5")
	tab := s.open("inbox")
	tab.click("textarea", "")
	tab.press("Too mu")

	s.reply(bb.Reply{Task: task.ID, Approve: new(true), Author: "kim"})
	tab.sees(".answered .outcome", "kim approved")
	tab.press("ch, try it again") // with r, t, i and g in it, which are shortcuts
	s.askToPay("90000")
	tab.sees(openAsk+"pre", "90000")
	tab.holds(".answered textarea", "Too much, try it again")
	tab.holds(openAsk+"textarea", "")
	tab.sees(".answered .outcome", "was not sent")
	tab.look("answered", "inbox")

	tab.reload()
	tab.sees("form .block", "Too much, try it again")
	tab.sees("form .outcome", "kim approved")
	tab.click("button", "Discard")
	tab.lacks("main", "Too much")
	s.stillWaits(task)
}

func TestKeysAreNoShortcutsWhenTheirFieldHasGone(t *testing.T) {
	s := newSite(t)
	s.payment("5")
	tab := s.signInWith(bb.Token{Name: "ann", Can: []bb.Right{bb.RightRead, bb.RightReply}})
	tab.visit("inbox")
	tab.click("textarea", "")
	tab.press("No, ")
	_, err := s.board.RevokeToken(t.Context(), "ann")
	s.must(err)
	tab.sees("main", "Sign in again")

	const state = "location.hash + document.documentElement.dataset.theme + document.querySelector('dialog').open"
	before := evaluate[string](tab, state)
	tab.press("brt?")
	if after := evaluate[string](tab, state); after != before {
		t.Errorf("typing changed %s to %s", before, after)
	}
	tab.press(kb.Escape + "?")
	tab.sees("dialog[open]", "Keyboard")
	tab.press(kb.Escape)

	// The draft is there for its author alone.
	tab.paste(s.token(bb.Token{Name: "bob", Can: []bb.Right{bb.RightReply}}))
	tab.holds("textarea", "")
	_, err = s.board.RevokeToken(t.Context(), "bob")
	s.must(err)
	tab.paste(s.token(bb.Token{Name: "ann", Can: []bb.Right{bb.RightReply}}))
	tab.holds("textarea", "No, ")
}

func TestAnAnsweredAskKeepsItsPlaceUnderThePointer(t *testing.T) {
	s := newSite(t)
	small, large := s.payment("5"), s.payment("90000")
	tab := s.open("inbox")
	x, y := tab.hover("button", "Approve")

	s.reply(bb.Reply{Task: small.ID, Approve: new(true), Author: "kim"})
	tab.sees(".answered", "kim approved")
	s.askToPay("70000") // the same task's next call
	tab.sees(openAsk+"pre", "70000")
	tab.until(`document.elementFromPoint(%v, %v).closest("form")?.matches(".answered")`, x, y)
	tab.do(chromedp.MouseClickXY(x, y))
	s.stillWaits(small)
	s.stillWaits(large)
}

func TestAClickDecidesNothingThatCouldNotBeRead(t *testing.T) {
	s := newSite(t)
	tab := s.open("inbox")
	tab.sees("main", "Nothing waits")

	// At the instant when it appears.
	evaluate[bool](tab, `new MutationObserver((_, self) => {
		const button = document.querySelector("[value=approve]");
		if (button) self.disconnect(), button.click();
	}).observe(document.body, {childList: true, subtree: true}), true`)
	first := s.payment("5")
	tab.sees("[role=alert]", "Nothing was sent")
	s.stillWaits(first)

	// However long after it has come to rest under the pointer.
	second := s.payment("90000")
	tab.sees("pre", "90000")
	x, y := tab.hover("button", "Approve")
	_, err := s.board.Cancel(t.Context(), first.Run)
	s.must(err)
	tab.sees(".answered", "cancelled")
	tab.visit("inbox?page=0")
	tab.until(`!document.querySelector(".answered") && document.elementFromPoint(%v, %v).matches("[value=approve]:not([aria-disabled])")`, x, y)
	tab.do(chromedp.MouseClickXY(x, y))
	tab.sees("[role=alert]", "Nothing was sent")
	s.stillWaits(second)
	tab.do(chromedp.MouseClickXY(x, y))
	tab.sees("[role=status]", "You approved this call of pay")

	// While it is off the screen.
	s.askToPay("1")
	for i := range 6 {
		s.payment(fmt.Sprint(100 + i))
	}
	tab.sees("pre", "105")
	tab.hover(openAsk+"button", "Approve")
	tab.until(`[...document.querySelectorAll("[value=approve]")].at(-1).ariaDisabled`)
}

func TestALongCallMustAllHaveBeenOnTheScreen(t *testing.T) {
	s := newSite(t)
	s.start(bank, "bank", "Pay my bill.")
	lines := "[" + strings.Repeat("1,", 60) + "1]"
	arguments := `{"before":` + lines + `,"amount":90000,"after":` + lines + `}`
	task := s.finish(bank, "clerk", protocol.Outcome{Approval: &protocol.Approval{Key: "k", Tool: "pay", Arguments: []byte(arguments)}})
	tab := s.open("inbox")
	tab.sees("pre", "90000")
	evaluate[bool](tab, `new Promise((done) => (scrollTo(0, 1e6), setTimeout(done, 1200, true)))`) // past its middle, for longer than the wait
	evaluate[bool](tab, `document.querySelector("[value=approve]").click(), true`)
	tab.sees("[role=alert]", "some of this has not been on the screen")
	s.stillWaits(task)

	tab.until(`(dispatchEvent(new Event("scroll")), scrollBy(0, 100), !document.querySelector("[aria-disabled]"))`) // from where the page has gone back to
	tab.click("button", "Approve")
	tab.sees("[role=status]", "You approved")
}

func TestARefusalThatLosesSaysWhoApproved(t *testing.T) {
	s := newSite(t)
	proxy, task := s.behindProxy(), s.payment("90000")
	tab := s.open("inbox")
	tab.excuse("status of 409")
	release := proxy.hold("POST")
	tab.click("button", "Refuse")
	tab.sees("[role=status]", "Sending…")

	s.reply(bb.Reply{Task: task.ID, Approve: new(true), Author: "kim"})
	tab.sees(".answered [role=status]", "Sending…")
	tab.visit("boards") // It follows the reader to another page.
	release()
	tab.sees("#unsent", "Your reply to t1 was not taken")
	tab.click("#unsent a", "Go back")
	tab.sees(".failed[role=status]", "kim approved")
	tab.lacks("#unsent p", "")
	tab.lacks("main", "You refused")
}

func TestAReplyThatDidNotArriveSaysSoAndCanBeSentAgain(t *testing.T) {
	s := newSite(t)
	proxy, task := s.behindProxy(), s.payment("5")
	tab := s.open("inbox")
	tab.excuse("net::ERR_")
	proxy.loseWrites(false)
	tab.fill("textarea", "Too much.")
	tab.click("button", "Refuse")
	tab.sees("[role=status]", "was not confirmed")
	tab.reload()
	tab.sees("[role=status]", "Nothing sends it again by itself")
	s.stillWaits(task)

	proxy.pass()
	tab.click("button", "Refuse")
	tab.sees("[role=status]", "You refused this call of pay")
	if decisions := s.entries(task.Run, bb.KindDecision); len(decisions) != 1 || decisions[0].Text != "Too much." {
		t.Errorf("the decisions are %+v", decisions)
	}
	tab.sees(".finish", "coordinator run --team FILE --resume "+task.Run.String())

	// One that arrived, and whose answer did not, shows what the board has.
	s.askToPay("6")
	proxy.loseWrites(true)
	tab.click("button", "Approve")
	tab.sees(".outcome", "user approved")
}

func TestAPersonReadsEveryInputInPlace(t *testing.T) {
	s := newSite(t)
	rules := bb.Rules{Team: "panel", Roles: []bb.Role{
		{Name: "reader", When: []string{bb.KindGoal}, Writes: "finding", VisibleTo: []string{"judge"}},
		{Name: "judge", When: []string{bb.KindGoal}, Gather: []string{"finding"}, Writes: "verdict", Person: &bb.Contract{}},
	}}
	run := s.start(rules, "b", "Judge these.")
	findings := make([]bb.Write, 64)
	for i := range findings {
		findings[i].Kind, findings[i].Text = "finding", fmt.Sprintf("%s The end of finding %d.", strings.Repeat("Words. ", 100), i+1)
	}
	s.finish(rules, "reader", protocol.Outcome{Entries: findings})

	tab := s.signInWith(bb.Token{Name: "kim", Can: []bb.Right{bb.RightReply}})
	tab.sees(".source .text", "The end of finding 14.")
	tab.sees(".source", "These are 50 of its 64 inputs")
	_, err := s.board.Retract(t.Context(), s.entries(run, "finding")[49].ID)
	s.must(err)
	tab.sees(".source", "These are 50 of its 63 inputs")
	tab.click("button", "Show more")
	tab.sees(".source .text", "The end of finding 64.")
	tab.lacks("button", "Show more")
	if n := tab.count(".source .text"); n != 64 {
		t.Errorf("%d entries are shown, want the goal and 63 findings", n)
	}
}

const verdictSchema = `{"type": "object", "required": ["accept", "fee", "note", "tags"], "$defs": {"who": {"type": "object", "properties": {"name": {"type": "string"}}}},
	"properties": {"accept": {"type": "boolean"}, "fee": {"type": "number", "description": "in won"}, "note": {"type": ["string", "null"]},
	"grade": {"enum": ["good", "poor"]}, "tags": {"type": "array", "items": {"type": "string"}}, "by": {"$ref": "#/$defs/who"}, "unused": {"$ref": "#/$defs/who"}, "extra": {}}}`

// at is the selector of the field for a path in the data.
func at(path string) string { return fmt.Sprintf(`[name='[%s]']`, path) }

func TestASchemaIsAFormAndNumbersKeepTheirDigits(t *testing.T) {
	s := newSite(t)
	run, err := s.board.Start(t.Context(), editorOf(verdictSchema), bb.Entry{Board: "b", Kind: bb.KindGoal, Data: []byte(`{"rate":1.000000000000000001,"price":1.10}`)})
	s.must(err)
	tab := s.open("inbox")
	tab.excuse("status of 400")
	tab.sees(".source pre", `"rate": 1.000000000000000001`)
	tab.sees("label", "in won")

	tab.fill(at(`"fee"`), "1,200")
	tab.click("button", "Reply")
	tab.sees("[role=status]", "fee must be a plain number")
	tab.fill(at(`"fee"`), "1.000000000000000001")
	tab.click("button", "Reply")
	tab.sees("[role=status]", "accept") // which the coordinator misses

	tab.choose(at(`"accept"`), "yes")
	tab.choose(at(`"grade"`), "poor")
	tab.fill(at(`"by","name"`), "김")
	tab.fill(at(`"extra"`), "[12345678901234567891]")
	tab.fill(at(`"tags",0`), "dropped")
	tab.click("button", "Add")
	tab.fill(at(`"tags",1`), "kept")
	tab.click("button", "Remove")
	tab.reload()
	tab.holds(at(`"tags",1`), "kept")
	tab.click("button", "Reply")
	tab.sees("[role=status]", "Your reply was taken")
	result := s.entry(s.await(run.ID, bb.RunDone).Result)
	const want = `{"accept":true,"fee":1.000000000000000001,"note":null,"grade":"poor","tags":["kept"],"by":{"name":"김"},"extra":[12345678901234567891]}`
	if string(result.Data) != want {
		t.Errorf("the data is\n%s, want\n%s", result.Data, want)
	}
	tab.visit("runs/", run.ID, "/entries")
	tab.sees("td", `{"rate":1.000000000000000001,"price":1.10}`)
}

func TestADismissalReachesEveryTab(t *testing.T) {
	s := newSite(t)
	s.start(bank, "bank", "Help.")
	task := s.finish(bank, "clerk", protocol.Outcome{Cannot: "I cannot tell what is wanted"})
	tab := s.open("inbox")
	tab.sees(openAsk+"button", "Dismiss")
	s.reply(bb.Reply{Task: task.ID, Approve: new(false)})
	tab.sees(".answered .outcome", "dismissed")
}

func TestOtherShapesOfSchemaCanBeAnswered(t *testing.T) {
	s := newSite(t)
	team := strings.Replace(editorTeam, "{kind: verdict}", `{kind: verdict, schema: {
      $defs: {base: {properties: {rate: {enum: [1, 1.000000000000000001]}}}}, allOf: [{$ref: "#/$defs/base"}], type: object, required: [rate, extra],
      properties: {size: {oneOf: [{const: s, title: Small}, {const: l, title: Large}]}}, additionalProperties: {type: [number]}}}`, 1)
	run := s.start(s.hire(team, "http://127.0.0.1:1"), "b", "A draft.")
	tab := s.open("inbox")
	tab.choose(at(`"rate"`), "1.000000000000000001")
	tab.choose(at(`"size"`), "Large")
	tab.fill(at(`"extra"`), "2")
	tab.shortcut("Enter") // which sends nothing
	tab.fill(at(`"(other fields)"`), `{"more": 3}`)
	tab.click("button", "Reply")
	if got := string(s.entry(s.await(run, bb.RunDone).Result).Data); got != `{"rate":1.000000000000000001,"size":"l","extra":2,"more":3}` {
		t.Errorf("the data is %s", got)
	}
}

func TestADraftIsStillTheAnswerAfterItsDeadline(t *testing.T) {
	s := newSite(t)
	rules := editorOf(`{"properties": {"name": {"type": "string"}, "left": {"$ref": "#"}, "right": {"$ref": "#"}},
		"allOf": [{"properties": {"name": {"maxLength": 5}}}], "anyOf": [{"required": ["name"]}, {"required": ["left"]}]}`)
	rules.Roles[0].Deadline = time.Hour
	run := s.start(rules, "b", "A draft.")
	tab := s.open("inbox")
	tab.fill(at(`"name"`), "Kim")
	if n := tab.count("textarea"); n != 4 {
		t.Errorf("a schema that refers to itself has %d fields, want the text and three properties", n)
	}
	s.ahead.Store(int64(2 * time.Hour))
	tab.sees(openAsk+"header", "cannot go on")
	tab.click("button", "Reply")
	tab.sees("[role=status]", "was taken")
	if got := string(s.entry(s.await(run, bb.RunDone).Result).Data); got != `{"name":"Kim"}` {
		t.Errorf("the data is %s", got)
	}
}

func TestAReplyThatFellShortStillLearnsWhoAnswered(t *testing.T) {
	s := newSite(t)
	s.start(editorOf(""), "b", "A draft.")
	tab := s.open("inbox")
	tab.excuse("status of 400")
	tab.click("button", "Reply")
	tab.sees("[role=status]", "needs a text or data")
	s.reply(bb.Reply{Task: 1, Text: "Publish it.", Author: "kim"})
	tab.sees(".outcome", "kim answered")
}
