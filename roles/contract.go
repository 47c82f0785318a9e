package roles

import bb "github.com/chilpan/chilpan/blackboard"

// publish gives the coordinator the contract of a role whose worker has no team file.
func (r *role) publish(rule *bb.Role) {
	c := r.writes.terms()
	c.Task = r.task
	switch r.engine {
	case enginePerson:
		rule.Person = &c
	case engineExternal:
		c.Budget, c.Sees, c.NoSearch, c.NoHistory = r.budget, r.sees, r.blind, !r.history
		rule.External = &c
	}
}

// terms are what each entry is held to.
func (w writes) terms() bb.Contract {
	return bb.Contract{Schema: w.schema, Words: w.words, Headings: w.headings, Cite: w.cite, Keyed: w.keyed, Confidence: w.confidence}
}
