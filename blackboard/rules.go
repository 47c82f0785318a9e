package blackboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/lib/where"
)

// Rules are the part of a team that the coordinator needs. They hold no model's
// prompt, command, endpoint or key. A run keeps the rules it started with.
type Rules struct {
	Team   string   `json:"team"`
	File   string   `json:"file,omitempty"`   // a digest of the team file, to notice an agent with another
	Reads  []string `json:"reads,omitempty"`  // other boards that views draw on
	Result string   `json:"result,omitempty"` // the kind that answers a run
	Limits Limits   `json:"limits"`
	Roles  []Role   `json:"roles"`
}

// A Role says which entries wake it and which kind it writes.
type Role struct {
	Name      string   `json:"name"`
	When      []string `json:"when"`             // kinds that wake it
	Where     string   `json:"where,omitempty"`  // an expression that the entry must also satisfy
	Gather    []string `json:"gather,omitempty"` // wait until no work is open beneath the entry, then collect these kinds
	Self      bool     `json:"self,omitempty"`   // its own entries wake it too
	Writes    string   `json:"writes"`
	Many      int      `json:"many,omitempty"`       // the most entries of one task; zero means any number
	VisibleTo []string `json:"visible_to,omitempty"` // the only roles that see what it writes
	Attempts  int      `json:"attempts,omitempty"`   // tries of one task; default 3

	Person   *Contract `json:"person,omitempty"`   // if set, its tasks wait in the inbox and no agent leases them
	External *Contract `json:"external,omitempty"` // if set, a program of the user's leases them
}

// Limits stop a run that would not stop itself. A zero field takes its default.
type Limits struct {
	Tasks  int           `json:"tasks,omitempty"`  // default 200
	Depth  int           `json:"depth,omitempty"`  // tasks in one chain; default 32
	Time   time.Duration `json:"time,omitempty"`   // counted while a task is leased; default 15 minutes
	Tokens int           `json:"tokens,omitempty"` // prompts and replies; default 2,000,000
	Cost   float64       `json:"cost,omitempty"`   // in the unit of the model's price; default none
}

// WithDefaults returns the rules with every unset limit and attempt count filled in.
func (r Rules) WithDefaults() Rules {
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

// Role returns the role of that name, or the zero Role.
func (r Rules) Role(name string) Role {
	for _, role := range r.Roles {
		if role.Name == name {
			return role
		}
	}
	return Role{}
}

// Feeds reports whether role from, or any role that it wakes in turn, can
// write a kind that role to gathers.
func (r Rules) Feeds(from, to Role) bool { return gathersAny(to, r.reach(from)) }

// reach returns the kinds that a role, or any role that it wakes in turn, can write.
func (r Rules) reach(from Role) map[string]bool {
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

func gathersAny(role Role, kinds map[string]bool) bool {
	return slices.ContainsFunc(role.Gather, func(kind string) bool { return kinds[kind] })
}

// Validate reports the first reason that a coordinator would refuse the rules.
func (r Rules) Validate() error {
	if err := CheckName("team", r.Team); err != nil {
		return err
	}
	if len(r.Roles) == 0 {
		return ErrInvalid.With("team %s has no roles", r.Team)
	}
	if l := r.Limits; l.Tasks < 0 || l.Depth < 0 || l.Time < 0 || l.Tokens < 0 || l.Cost < 0 {
		return ErrInvalid.With("team %s has a negative limit", r.Team)
	}
	reach := map[string]map[string]bool{}
	for _, role := range r.Roles {
		if reach[role.Name] != nil {
			return ErrInvalid.With("team %s has two roles named %s", r.Team, role.Name)
		}
		reach[role.Name] = r.reach(role)
		if err := role.validate(); err != nil {
			return err
		}
	}
	for _, role := range r.Roles {
		for _, kind := range role.When {
			if cycle := r.gatherCycle(kind, []Role{role}, reach, map[string]bool{}); cycle != nil {
				return ErrInvalid.With("roles %s gather on %s and feed each other, so none could go first",
					strings.Join(cycle, " and "), kind)
			}
		}
	}
	return nil
}

func (role Role) validate() error {
	if err := CheckName("role", role.Name); err != nil {
		return err
	}
	if len(role.When) == 0 || role.Attempts < 0 {
		return ErrInvalid.With("role %s needs a kind that wakes it and at least one attempt", role.Name)
	}
	for _, kind := range slices.Concat(role.When, role.Gather, []string{role.Writes}) {
		if err := CheckName("kind", kind); err != nil {
			return err
		}
	}
	if role.Where != "" {
		if _, err := where.Compile(role.Where); err != nil {
			return ErrInvalid.With("where of role %s: %v", role.Name, err)
		}
	}
	return nil
}

// gatherCycle extends path through gathers on kind, each feeding the next, and
// returns the names on a way back to its start.
func (r Rules) gatherCycle(kind string, path []Role, reach map[string]map[string]bool, tried map[string]bool) []string {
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
		if cycle := r.gatherCycle(kind, append(slices.Clip(path), next), reach, tried); cycle != nil {
			return cycle
		}
	}
	return nil
}
