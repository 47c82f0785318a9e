package web

import (
	"cmp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/roles"
)

// defaultAuthor signs what names no author, as on the command line.
const defaultAuthor = "user"

func (r *request) retract() (any, error) { return withID(r.once(), r, r.board.Retract) }
func (r *request) cancel() (any, error)  { return withID(r.once(), r, r.board.Cancel) }

func (r *request) post() (any, error) {
	var w bb.Write
	if err := r.decode(&w); err != nil {
		return nil, err
	}
	w.Author = cmp.Or(w.Author, defaultAuthor)
	return r.board.Post(r.once(), w)
}

func (r *request) importBatch() (any, error) {
	var in struct {
		Board, Scope string
		Entries      []bb.Entry
		Wake         bool
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	for i := range in.Entries {
		e := &in.Entries[i]
		e.Kind = cmp.Or(e.Kind, bb.KindPassage)
		if err := e.Validate(); err != nil {
			return nil, bb.ErrInvalid.With("entries[%d]: %v", i, err)
		}
	}
	return r.board.Import(r.once(), bb.Import{Board: in.Board, Scope: in.Scope, Entries: in.Entries, Wake: in.Wake})
}

func (r *request) start() (any, error) {
	var in struct {
		teamChoice
		Entry bb.Entry
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	rules, err := in.resolve()
	if err != nil {
		return nil, err
	}
	first := in.Entry
	if strings.TrimSpace(first.Content()) == "" {
		return nil, bb.ErrInvalid.With(`a run needs a first entry, as in "entry": {"text": "What is a lease?"}`)
	}
	first.Kind, first.Author = cmp.Or(first.Kind, bb.KindGoal), cmp.Or(first.Author, defaultAuthor)
	return r.board.Start(r.once(), rules, first)
}

func (r *request) attach() (any, error) {
	var in teamChoice
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	rules, err := in.resolve()
	if err != nil {
		return nil, err
	}
	return r.board.Attach(r.once(), r.http.PathValue("board"), rules)
}

// A teamChoice is a built-in team or a team's rules. It is never a path or a team
// file, which would let a client read this machine's files and environment.
type teamChoice struct {
	Team  string
	Rules *bb.Rules
	Reads []string
}

func (c teamChoice) resolve() (bb.Rules, error) {
	if (c.Team == "") == (c.Rules == nil) {
		return bb.Rules{}, bb.ErrInvalid.With(`give either "team", the name of a built-in team, or "rules"`)
	}
	if c.Rules == nil {
		source, found := configs.Team(c.Team)
		if !found {
			return bb.Rules{}, bb.ErrInvalid.With(`%.80q is not a built-in team (%s); for another, give its "rules"`, c.Team, strings.Join(configs.Teams(), ", "))
		}
		team, err := roles.Parse(c.Team+" (built in)", source)
		if err != nil {
			return bb.Rules{}, err
		}
		c.Rules = new(team.Rules())
	}
	rules := *c.Rules
	rules.Reads = slices.Concat(rules.Reads, c.Reads)
	return rules, nil
}
