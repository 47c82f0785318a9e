package contract

import (
	"cmp"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/where"
)

// WithDefaults returns the rules with every unset limit and attempt count filled in.
func WithDefaults(r bb.Rules) bb.Rules {
	r.Limits.Tasks = cmp.Or(r.Limits.Tasks, 200)
	r.Limits.Depth = cmp.Or(r.Limits.Depth, 32)
	r.Limits.Time = cmp.Or(r.Limits.Time, 15*time.Minute)
	r.Limits.Tokens = cmp.Or(r.Limits.Tokens, 2_000_000)
	r.Roles = slices.Clone(r.Roles)
	for i := range r.Roles {
		r.Roles[i].Attempts = cmp.Or(r.Roles[i].Attempts, 3)
	}
	return r
}

// CheckRules reports the first reason that a coordinator would refuse the rules.
func CheckRules(r bb.Rules) error {
	if err := bb.CheckName("team", r.Team); err != nil {
		return err
	}
	if len(r.Roles) == 0 {
		return bb.ErrInvalid.With("team %s has no roles", r.Team)
	}
	if l := r.Limits; l.Tasks < 0 || l.Depth < 0 || l.Time < 0 || l.Tokens < 0 || l.Cost < 0 ||
		min(l.Daily.Tokens, l.DailyPerScope.Tokens) < 0 || min(l.Daily.Cost, l.DailyPerScope.Cost) < 0 {
		return bb.ErrInvalid.With("team %s has a negative limit", r.Team)
	}
	reach := map[string]map[string]bool{}
	for _, role := range r.Roles {
		if reach[role.Name] != nil {
			return bb.ErrInvalid.With("team %s has two roles named %s", r.Team, role.Name)
		}
		reach[role.Name] = reachableKinds(r, role)
		if err := checkRole(role); err != nil {
			return err
		}
	}
	for _, role := range r.Roles {
		for _, kind := range role.When {
			if cycle := gatherCycle(r, kind, []bb.Role{role}, reach, map[string]bool{}); cycle != nil {
				return bb.ErrInvalid.With("roles %s gather on %s and feed each other, so none could go first",
					strings.Join(cycle, " and "), kind)
			}
		}
	}
	return checkTimers(r)
}

func checkRole(role bb.Role) error {
	if err := bb.CheckName("role", role.Name); err != nil {
		return err
	}
	if len(role.When) == 0 || role.Attempts < 0 {
		return bb.ErrInvalid.With("role %s needs a kind that wakes it and at least one attempt", role.Name)
	}
	for _, kind := range slices.Concat(role.When, role.Gather, []string{role.Writes}) {
		if err := bb.CheckName("kind", kind); err != nil {
			return err
		}
	}
	if role.Where != "" {
		if _, err := where.Compile(role.Where); err != nil {
			return bb.ErrInvalid.With("where of role %s: %v", role.Name, err)
		}
	}
	return nil
}

// Feeds reports whether role from, or any role that it wakes in turn, can
// write a kind that role to gathers.
func Feeds(r bb.Rules, from, to bb.Role) bool { return gathersAny(to, reachableKinds(r, from)) }

// reachableKinds returns the kinds that a role, or any role that it wakes in turn, can write.
func reachableKinds(r bb.Rules, from bb.Role) map[string]bool {
	reached := map[string]bool{from.Writes: true}
	for kinds := []string{from.Writes}; len(kinds) > 0; kinds = kinds[1:] {
		for _, role := range r.Roles {
			if slices.Contains(role.When, kinds[0]) && !reached[role.Writes] {
				reached[role.Writes] = true
				kinds = append(kinds, role.Writes)
			}
		}
	}
	return reached
}

func gathersAny(role bb.Role, kinds map[string]bool) bool {
	return slices.ContainsFunc(role.Gather, func(kind string) bool { return kinds[kind] })
}

// gatherCycle extends path through gathers on kind, each feeding the next, and
// returns the names on a way back to its start.
func gatherCycle(r bb.Rules, kind string, path []bb.Role, reach map[string]map[string]bool, tried map[string]bool) []string {
	last := path[len(path)-1]
	for _, next := range r.Roles {
		if next.Name == last.Name || tried[next.Name] || !slices.Contains(next.When, kind) || !gathersAny(next, reach[last.Name]) {
			continue
		}
		if next.Name == path[0].Name {
			var names []string
			for _, role := range path {
				names = append(names, role.Name)
			}
			return names
		}
		tried[next.Name] = true
		if cycle := gatherCycle(r, kind, append(slices.Clip(path), next), reach, tried); cycle != nil {
			return cycle
		}
	}
	return nil
}

// WokenBy reports whether entries of a kind wake any role.
func WokenBy(r bb.Rules, kind string) bool {
	return slices.ContainsFunc(r.Roles, func(role bb.Role) bool { return slices.Contains(role.When, kind) })
}

// CheckStart refuses a run of a team that works on items when nothing would write
// any. Its gathers would fire at once, and report on nothing.
func CheckStart(r bb.Rules, first bb.Entry) error {
	works := func(role bb.Role) bool { return slices.Contains(role.When, first.Kind) && len(role.Gather) == 0 }
	if WokenBy(r, bb.KindItem) && !slices.ContainsFunc(r.Roles, works) {
		return bb.ErrInvalid.With("team %s works on items; name them with --each PATH in coordinator run", r.Team)
	}
	return CheckPost(first)
}

// CheckPost refuses an entry with nothing in it.
func CheckPost(e bb.Entry) error {
	if string(e.Data) == "null" { // how other languages say none
		e.Data = nil
	}
	if strings.TrimSpace(e.Content()) == "" {
		return bb.ErrInvalid.With("the %s is empty; an entry needs a text or data", e.Kind)
	}
	return nil
}
