package schedule_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// TestScenarios plays the files in testdata, whose README gives the notation.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios in testdata")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		number := 0
		for scenario := range strings.SplitSeq("\n"+string(data), "\n== ") {
			lines := strings.Split(scenario, "\n")
			if number > 0 {
				t.Run(strings.TrimSuffix(filepath.Base(file), ".txt")+"/"+lines[0], func(t *testing.T) { play(t, file, number, lines[1:]) })
			}
			number += len(lines)
		}
	}
}

func play(t *testing.T, file string, number int, lines []string) {
	p := &player{world: newWorld(t), rules: bb.Rules{Team: "team"}, tokens: map[bb.TaskID]uint64{}}
	for _, line := range lines {
		number++
		text, want, checked := strings.Cut(line, " -> ")
		if text = strings.TrimSpace(text); text == "" || text[0] == '#' {
			continue
		}
		p.changes = nil
		got, err := p.do(parse(text))
		coded, refused := errors.AsType[*bb.Error](err)
		switch {
		case err != nil && (!refused || !checked):
			t.Fatalf("%s:%d: %s: %v", file, number, text, err)
		case refused:
			got = fmt.Sprintf("error %s: %s", coded.Code, coded.Message)
		default:
			got = cmp.Or(got, p.describeChanges(), "nothing")
		}
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$"
		if checked && !regexp.MustCompile(pattern).MatchString(got) {
			t.Fatalf("%s:%d: %s\n got %s\nwant %s", file, number, text, got, want)
		}
		if p.checkInvariants(); t.Failed() {
			t.Fatalf("%s:%d: after %s", file, number, text)
		}
	}
}

// A command is a verb, bare words, and name=value settings.
type command struct {
	verb  string
	words []string
	set   map[string]string
}

var token = regexp.MustCompile(`(?:[^\s']|'[^']*')+`)

func parse(text string) command {
	tokens := token.FindAllString(text, -1)
	c := command{verb: tokens[0], set: map[string]string{}}
	for _, word := range tokens[1:] {
		if name, value, ok := strings.Cut(word, "="); ok {
			c.set[name] = strings.Trim(value, "'")
		} else {
			c.words = append(c.words, word)
		}
	}
	return c
}

func (p *player) describeChanges() string {
	var parts []string
	p.read(func(tx *store.Tx) {
		for _, c := range p.changes {
			switch {
			case c.State == bb.EntryWritten:
				parts = append(parts, fmt.Sprint(c.Entry, " ", c.Kind))
			case c.Entry != 0:
				parts = append(parts, fmt.Sprint(c.Entry, " ", c.State))
			case c.Call != 0:
				parts = append(parts, fmt.Sprint(c.Call, " ", c.State))
			case c.Task != 0:
				task, _ := tx.Task(c.Task)
				parts = append(parts, fmt.Sprint(c.Task, " ", task.Role, " ", c.State))
			default:
				parts = append(parts, "run "+c.State)
			}
		}
	})
	return strings.Join(parts, ", ")
}

// show prints the named JSON fields of a record, with "-" for one that is unset.
func (p *player) show(name string, fields []string) string {
	var record any
	p.read(func(tx *store.Tx) {
		switch name[0] {
		case 'e':
			record, _ = tx.Entry(id[bb.EntryID](name))
		case 't':
			record, _ = tx.Task(id[bb.TaskID](name))
		case 'a':
			t, _ := tx.Task(id[bb.TaskID](strings.TrimPrefix(name, "ask:")))
			record, _ = schedule.Step{Tx: tx}.Ask(t)
		case 'c':
			record, _ = tx.Receipt(id[bb.CallID](name))
		default:
			run, _ := tx.Run(id[bb.EntryID](strings.TrimPrefix(name, "run:")))
			record = struct {
				bb.Run
				Worked   string `json:"worked"`
				Used     int    `json:"used"`
				Reserved int    `json:"reserved"`
			}{run, run.Worked.String(), run.Usage.Tokens(), run.Reserved.Tokens()}
		}
	})
	var values map[string]any
	data, _ := json.Marshal(record)
	_ = json.Unmarshal(data, &values)
	var parts []string
	for _, field := range fields {
		value, set := values[field]
		if !set {
			value = "-"
		}
		parts = append(parts, fmt.Sprint(value))
	}
	return strings.Join(parts, " | ")
}
