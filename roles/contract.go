package roles

import bb "github.com/chilpan/chilpan/blackboard"

// publish gives the coordinator the contract of a role whose worker has no team file.
func (r *role) publish(rule *bb.Role) {
	w := r.writes
	c := &bb.Contract{Task: r.task, Schema: w.schema, Words: w.words, Headings: w.headings, Cite: w.cite, Keyed: w.keyed, Confidence: w.confidence}
	switch r.engine {
	case enginePerson:
		rule.Person = c
	case engineExternal:
		c.Budget, c.Sees, c.NoSearch, c.NoHistory = r.budget, r.sees, r.blind, !r.history
		rule.External = c
	}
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
