package roles

import (
	"embed"
	"strings"
	"text/template"

	"github.com/chilpan/chilpan/contextview"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var prompts = template.Must(template.New("").Funcs(template.FuncMap{
	"number": func(index int) int { return index + 1 },
	"join":   strings.Join,
	// bare lets a template end a sentence that its author may have ended already.
	"bare": func(text string) string { return strings.TrimRight(text, ". \n") },
}).ParseFS(promptFiles, "prompts/*.tmpl"))

// prompt fills in the file prompts/<name>.tmpl.
func prompt(name string, data any) string {
	var text strings.Builder
	if err := prompts.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		panic(err) // the templates are ours, and no team file can make one fail
	}
	return strings.TrimSpace(text.String())
}

// A brief is what the templates may say about a role.
type brief struct {
	Name, Is             string
	DoesNot, Constraints []string
	Rules                []rule

	Kind                    string
	Structured              bool
	Many                    int
	Schema                  string
	Least, Most             int // words
	Headings                []string
	Cite, Confidence, Keyed bool

	Playbooks []string
}

func (r *role) brief() brief {
	w := r.writes
	return brief{
		Name: r.name, Is: r.is, DoesNot: r.doesNot, Constraints: r.constraints, Rules: r.rules,
		Kind: w.kind, Structured: w.structured(), Many: w.many, Schema: string(w.schema),
		Least: w.words[0], Most: w.words[1], Headings: w.headings, Cite: w.cite, Confidence: w.confidence, Keyed: w.keyed,
	}
}

// instruct adds the role's budget and instructions to what was read.
func (r *role) instruct(read *reading) contextview.Request {
	c := r.brief()
	for _, playbook := range read.Playbooks {
		c.Playbooks = append(c.Playbooks, contextview.Quote(playbook.Content()))
	}
	request := read.request
	request.Budget, request.Reply = r.budget, max(r.budget*r.split.output/100, 1)
	request.System, request.Task = prompt("system", c), r.task
	request.Reminder, request.Output = prompt("constraints", c), prompt("output", c)
	return request
}
