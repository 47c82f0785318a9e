//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestInitWritesATeamThatRuns(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if r.Schema != nil {
			return llmtest.Reply{Text: `{"reasons": "It matches.", "grounded": true, "compliant": true}`}
		}
		return llmtest.Reply{Text: "It lasts fifteen seconds [" + r.SourceIDs()[0] + "]."}
	})
	s.write("FOLDER/leases.md", "A lease is your goal for fifteen seconds.")
	advice := s.shell("coordinator init").exits(0).stderr.String()
	s.shell(match(t, advice, `^  (coordinator check .*)$`)).exits(0)
	s.shell(match(t, advice, `^  (coordinator run .*)$`)).exits(0).prints(`^It lasts fifteen seconds`).prints(`FOLDER/leases.md:1`)
}

func TestInitAdvisesEachForATeamOfItems(t *testing.T) {
	s := newSite(t).withModel(clerk)
	s.writeContracts(1)
	s.shell("mv contracts PATH").exits(0)
	advice := s.shell("coordinator init --from extract").exits(0).stderr.String()
	s.shell(match(t, advice, `^  (coordinator run .*)$`)).exits(0).prints(`^I read \d+ source`)
}

func TestChatIsAConversationOnOneBoard(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Mina") {
			return llmtest.Reply{Text: "I know you."}
		}
		return llmtest.Reply{Text: "A stranger."}
	})
	s.run("run", "--team", "chat", "--board", "chat", "Call me Mina.")
	s.shell(`coordinator run --team chat --board chat "Who am I?"`).exits(0).prints(`^I know you`)
	s.shell(`coordinator run --team chat --board other "Who am I?"`).exits(0).prints(`^A stranger`)
}

func TestTriageServesAStandingBoard(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.System(), "billing specialist") && strings.Contains(r.User(), "charged twice") {
			return llmtest.Reply{Text: `{"entries": [{"text": "We will refund it."}], "cannot": null}`}
		}
		return llmtest.Reply{Text: `{"entries": [], "cannot": null}`}
	})
	s.serve()
	s.run("attach", "--board", "support", "--team", "triage")
	s.start("agent", "--team", "triage")
	post := func(customer, text string) *process {
		id := strings.TrimSpace(s.run("post", "--board", "support", "--kind", "ticket", "--scope", customer, text))
		return s.start("coordinator", "run", "--team", "triage", "--slots", "0", "--resume", id)
	}
	post("acme", "I was charged twice.").exits(0).prints(`^We will refund it\.$`)
	// Billing would volunteer again if it could see the other customer's ticket.
	post("globex", "Was I charged for a poem?").exits(3).says("nobody wrote any reply for this ticket")
}
