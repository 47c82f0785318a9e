package view

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/team"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"number": func(index int) int { return index + 1 },
		"join":   strings.Join,
		// bare lets a template end a sentence that its author may have ended already.
		"bare": func(text string) string { return strings.TrimRight(text, ". \n") },
	}).ParseFS(promptFiles, "prompts/*.tmpl"))
})

// Prompt fills in the file prompts/<name>.tmpl.
func Prompt(name string, data any) string {
	var text strings.Builder
	if err := prompts().ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		panic(err) // the templates are ours, and no team file can make one fail
	}
	return strings.TrimSpace(text.String())
}

// PromptData fills in the templates of a task.
type PromptData struct {
	Name, Is, Task       string
	DoesNot, Constraints []string
	Rules                []team.Rule

	Kind                    string
	Structured              bool
	Many                    int
	Schema                  string
	Least, Most             int // words
	Headings                []string
	Cite, Confidence, Keyed bool

	Playbooks []string
	Today     string
}

// DataOf returns what the templates may say about a role.
func DataOf(r *team.Role) PromptData {
	w := r.Writes
	return PromptData{
		Name: r.Name, Is: r.Is, Task: r.Task, DoesNot: r.DoesNot, Constraints: r.Constraints, Rules: r.Rules,
		Kind: w.Kind, Structured: w.Structured(), Many: w.Many, Schema: string(w.Schema),
		Least: w.Words[0], Most: w.Words[1], Headings: w.Headings, Cite: w.Cite, Confidence: w.Confidence, Keyed: w.Keyed,
	}
}

// TaskData adds to [DataOf] what was read for a task.
func TaskData(r *team.Role, read *Candidates) PromptData {
	c := DataOf(r)
	c.Today = read.today()
	for _, playbook := range read.Playbooks {
		c.Playbooks = append(c.Playbooks, contextview.Quote(playbook.Content()))
	}
	return c
}

// TaskRequest adds the role's budget and instructions to what was read.
func TaskRequest(r *team.Role, read *Candidates) contextview.Request {
	c, request := TaskData(r, read), read.Request
	request.Budget, request.Reply = r.Budget, max(r.Budget*r.Split.Output/100, 1)
	request.System, request.Task = Prompt("system", c), listSiblings(read.Siblings, r.Budget)+"\n"+r.Task
	request.Remark = func(v contextview.View) string { return Prompt("situation-view", read.Coverage(v)) }
	request.Reminder, request.Output = Prompt("constraints", c), Prompt("output", c)
	return request
}

// Clip shortens text to about limit bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
