package eval

import (
	"cmp"
	"context"
	"embed"
	"math"
	"slices"
	"strings"
	"text/template"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var prompts = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(promptFiles, "prompts/*.tmpl"))

// prompt fills in the two messages that prompts/<name>.tmpl defines.
func prompt(name string, data any) contextview.View {
	fill := func(message string) string {
		var text strings.Builder
		if err := prompts.ExecuteTemplate(&text, name+"-"+message, data); err != nil {
			panic(err) // the templates are ours, and no input can make one fail
		}
		return strings.TrimSpace(text.String())
	}
	return contextview.View{System: fill("system"), User: fill("user")}
}

// modelRole returns the role whose model is "the team's model": the one that writes the
// result, or else the first that a model works. It is nil if there is none.
func modelRole(t *team.Team) *team.Role {
	var first *team.Role
	for _, name := range t.RoleNames() {
		switch r := t.Roles[name]; {
		case r.Engine != team.EngineModel:
		case r.Writes.Kind == t.Declared.Result:
			return r
		default:
			first = cmp.Or(first, r)
		}
	}
	return first
}

// A bareModel is asked outside any run, for a baseline or a verdict. Its calls pass the
// gate, so they adapt to the server and wait out an outage as a role's do.
type bareModel struct {
	team.Model
	role      string
	replyCap  int
	client    *llm.Client
	endpoints gate.Endpoints
	log       *zap.Logger
}

func newBareModel(role string, m team.Model, replyCap int, log *zap.Logger) (*bareModel, error) {
	m.Fallback = nil // whose reply would pass for this model's
	b := &bareModel{Model: m, role: role, replyCap: replyCap, log: cmp.Or(log, zap.NewNop())}
	var err error
	b.client, err = m.NewClient()
	if err = cmp.Or(err, m.CheckKey(), b.endpoints.Open(m)); err != nil {
		return nil, bb.ErrInvalid.With("model %s: %v", m.Name, err)
	}
	return b, nil
}

// ask returns the model's reply to a prompt, from the journal if the same request was made
// before. Unless a failure is an outage, whatever text came counts as the reply.
func (m *bareModel) ask(ctx context.Context, j *journal, about subject, p contextview.View) (reply, error) {
	request, err := requestDigest(m.client, llm.Request{
		Messages: []llm.Message{{Role: "system", Content: p.System}, {Role: "user", Content: p.User}}, MaxTokens: m.replyCap,
	})
	if err != nil {
		return reply{}, err
	}
	return j.once(request, about, func() (reply, error) {
		call := &bareCall{}
		g := &gate.Gate{Role: m.role, Endpoints: m.endpoints, Log: m.log, Task: call, Answerer: gate.Live{Board: call, Observe: unobserved}}
		err := g.Send(ctx, gate.Call{
			Purpose: about.Way, Model: g.Model(m.Model), Candidates: &view.Candidates{}, Derived: &p,
			View:   contextview.Request{Budget: math.MaxInt32, Reply: m.replyCap}, // the prompt is sent as it is
			Accept: func(llm.Reply, contextview.View) error { return nil },
		})
		if ctx.Err() != nil && err != nil {
			return reply{}, ctx.Err()
		}
		if neverSent := call.last.State == ""; err != nil && (neverSent || isOutage(call.last.Failure, call.last.Reason)) {
			return reply{Usage: call.usage, outage: err.Error()}, nil
		}
		return reply{Text: llm.StripReasoning(call.last.Text), Usage: call.usage, Reason: call.last.Reason}, nil
	})
}

// requestDigest identifies a request by its exact body and where it goes.
func requestDigest(c *llm.Client, r llm.Request) (string, error) {
	body, err := c.Body(r)
	return digest(c.Endpoint(), string(body)), err
}

// refusedKey matches the reason of a call that failed for its key, which has no class of its own. Gemini says so with a 400.
var refusedKey = lazyregexp.New(`\(HTTP 40[13]\)|API key not valid|pass a valid API key`)

// isOutage reports whether a call failed through no fault of its request. Any other failure counts
// against the way that made the request, or else a way would gain by failing on hard questions.
func isOutage(failure, reason string) bool {
	outages := []llm.Class{llm.Transient, llm.TimedOut, llm.Unreachable, llm.RateLimited, llm.OverQuota, llm.UnknownModel}
	return slices.Contains(outages, llm.Class(failure)) || llm.Class(failure) == llm.Fatal && refusedKey.MatchString(reason)
}

// A bareCall stands in for the board and the task that a gate reports to.
type bareCall struct {
	last  protocol.Settlement
	usage bb.Usage
}

func (c *bareCall) Settle(_ context.Context, s protocol.Settlement) error {
	c.last = s
	protocol.AddUsage(&c.usage, s.Usage)
	return nil
}

func (*bareCall) Reserve(context.Context, protocol.Fence, bb.Receipt) (bb.CallID, error) {
	return 0, nil
}
func (*bareCall) SendText(protocol.Text)                           {}
func (*bareCall) Delay(context.Context, string)                    {}
func (*bareCall) WasAnswered(context.Context, string, string) bool { return false }

func unobserved(context.Context, string, gate.Call, gate.Fitted) func(protocol.Settlement) {
	return func(protocol.Settlement) {}
}
