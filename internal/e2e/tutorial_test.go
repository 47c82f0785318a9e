//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// A block of the tutorial is a file to save, commands to run, or output of the last of them.
var tutorialBlock = regexp.MustCompile("(?s)(?:as `(\\S+)`:\n\n)?```(\\w+)\n(.*?)```")

// shopModel plans two questions, and otherwise repeats each source that speaks of what it was asked.
func shopModel(r llmtest.Request) llmtest.Reply {
	if strings.Contains(r.System(), "planner") {
		return llmtest.Reply{Text: `{"entries": [{"text": "How long is the warranty?"}, {"text": "What do I get for returning a gift?"}], "cannot": null}`}
	}
	asked := regexp.MustCompile(`(?m)^ENTRY: .*`).FindString(r.User())
	var facts []string
	for _, topic := range [][2]string{{"warehouse", "before noon"}, {"warranty", `\w+ years`}, {"gift", "a voucher"}} {
		source := regexp.MustCompile(`(?m)^SOURCE: (\[e\d+\]).* (` + topic[1] + `)`).FindStringSubmatch(r.User())
		if source != nil && strings.Contains(asked, topic[0]) {
			facts = append(facts, fmt.Sprintf("It is %s %s.", source[2], source[1]))
		}
	}
	return llmtest.Reply{Text: strings.Join(facts, " ")}
}

func TestTutorial(t *testing.T) {
	s := newSite(t)
	page, err := os.ReadFile(filepath.Join(moduleRoot, "docs", "tutorial.md"))
	must(t, err)
	must(t, os.CopyFS(filepath.Join(s.dir, "examples"), os.DirFS(filepath.Join(moduleRoot, "examples"))))
	s = s.with("HOME=" + s.dir)

	var last *process
	var transcript strings.Builder
	for _, block := range tutorialBlock.FindAllStringSubmatch(string(page), -1) {
		switch file, language, text := block[1], block[2], block[3]; {
		case language == "yaml":
			s.write(file, text)
		case language == "text":
			last.prints(regexp.QuoteMeta(text))
		case strings.HasPrefix(text, "go install"), strings.HasPrefix(text, "scripts/local-model.sh"):
			// The test has built the commands, and brings its own model.
		case strings.HasPrefix(text, "export OPENAI_BASE_URL"):
			s = s.withModel(shopModel)
		default:
			for line := range strings.Lines(text) {
				if folder, ok := strings.CutPrefix(strings.TrimSpace(line), "cd ~"); ok {
					s.dir += folder
					continue
				}
				last = s.shell(line).exits(0)
				transcript.WriteString("$ " + line + last.stderr.String() + last.stdout.String())
			}
		}
	}

	// What the prose tells the reader to expect, in its order.
	match(t, transcript.String(), "(?s)"+strings.Join([]string{
		`clerk.yaml: 0 findings`, `It is before noon`, `handbook/shipping.md`,
		`\$ coordinator show c1`, `kept`, `RESTS ON`,
		`done \(4 tasks, 4 calls`, `It is two years`, `It is a voucher`,
		`\$ coordinator stale`, `\(shop\)`, `two years`, `three years`,
		`It reused [1-9]`, `It is three years`,
	}, ".*"))
}
