package roles

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// person is what the coordinator needs of a role that a person works, or else nil.
func (r *role) person() *bb.Person {
	if r.engine != enginePerson {
		return nil
	}
	w := r.writes
	return &bb.Person{Task: r.task, Schema: w.schema, Words: w.words, Headings: w.headings, Cite: w.cite}
}

// checkPerson refuses what a person's reply has no way to give.
func (r *role) checkPerson(n *node) error {
	if r.engine == enginePerson && (r.writes.keyed || r.writes.confidence) {
		key := n.find("writes", "confidence")
		if r.writes.keyed {
			key = n.find("writes", "keyed")
		}
		return key.keyAt.errorf(`%s has %q, but a person's reply is only text and data; ask for it in "schema"`, n, key.key)
	}
	return nil
}

// hold checks the roles that an agent is to hold. With none named, it returns all
// that no person works.
func (t *Team) hold(names []string) ([]string, error) {
	var workable []string
	for _, role := range t.rules.Roles {
		switch {
		case role.Person == nil:
			workable = append(workable, role.Name)
		case slices.Contains(names, role.Name):
			return nil, bb.ErrInvalid.With("a person works role %s, so no agent can; see: coordinator inbox", role.Name)
		}
	}
	if len(names) > 0 {
		return names, nil
	}
	if workable == nil {
		return nil, bb.ErrInvalid.With("people work every role of team %s, so it needs no agent; see: coordinator inbox", t.rules.Team)
	}
	return workable, nil
}
