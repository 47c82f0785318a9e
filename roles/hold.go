package roles

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// hold returns the roles that an agent with these options holds: those that it
// names, or else all that it can work.
func (t *Team) hold(o AgentOptions) ([]string, error) {
	if err := t.checkFuncs(o); err != nil {
		return nil, err
	}
	for _, name := range o.Roles {
		if err := t.unworkable(name, o); err != nil {
			return nil, err
		}
	}
	if len(o.Roles) > 0 {
		return o.Roles, nil
	}
	var (
		held  []string
		first error
	)
	for _, role := range t.rules.Roles {
		err := t.unworkable(role.Name, o)
		if first = cmp.Or(first, err); err == nil {
			held = append(held, role.Name)
		}
	}
	if held == nil {
		return nil, bb.ErrInvalid.With("team %s has no role for this agent: %v", t.rules.Team, first)
	}
	return held, nil
}

// unworkable says why an agent with these options cannot work a role, if it cannot.
func (t *Team) unworkable(name string, o AgentOptions) error {
	r := t.roles[name]
	switch {
	case r == nil:
		return bb.ErrInvalid.With("team %s has no role %q; it has %s", t.rules.Team, name, strings.Join(t.roleNames(), ", "))
	case r.engine == enginePerson:
		return bb.ErrInvalid.With("a person works role %s, so no agent can; see: coordinator inbox", name)
	case r.engine == engineExternal && o.Funcs[name] == nil:
		return bb.ErrInvalid.With("role %s is external, so a Go or Python function or an MCP client works it", name)
	}
	for _, tool := range r.tools {
		if t.tools[tool].isExternal() && o.Tools[tool] == nil {
			return bb.ErrInvalid.With("role %s calls the external tool %s, so only a Go program that has it can work the role", name, tool)
		}
	}
	return nil
}

// checkFuncs refuses a function that would never be called.
func (t *Team) checkFuncs(o AgentOptions) error {
	for _, name := range slices.Sorted(maps.Keys(o.Funcs)) {
		if r := t.roles[name]; r == nil || r.engine != engineExternal {
			return bb.ErrInvalid.With("team %s has no role %q with engine: external", t.rules.Team, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Tools)) {
		if !t.tools[name].isExternal() {
			return bb.ErrInvalid.With("team %s has no tool %q with engine: external", t.rules.Team, name)
		}
	}
	return nil
}

func (t *Team) roleNames() []string {
	var names []string
	for _, role := range t.rules.Roles {
		names = append(names, role.Name)
	}
	return names
}
