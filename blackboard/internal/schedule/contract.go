package schedule

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
)

// contractOf is nil for a role whose agent has the team file, and checks its own output.
func contractOf(role bb.Role) *bb.Contract { return cmp.Or(role.Person, role.External) }

// checkContract checks what a person or a program wrote, and adds the marks in
// its text to its citations.
func (r *run) checkContract(role bb.Role, e bb.Entry) (_ bb.Entry, err error) {
	c := contractOf(role)
	if c == nil {
		return e, nil
	}
	if e.Cites, err = contract.Citations(e); err == nil {
		schema, _ := schemaOf(role) // adopt compiled it
		err = contract.Check(e, *c, schema)
	}
	if err == nil && c.Evidence && !slices.ContainsFunc(e.Cites, r.isEvidence) {
		err = contract.ErrNoEvidence
	}
	if err != nil {
		return e, bb.ErrInvalid.With("the answer will not do for role %s: %s", role.Name, oneLine(err.Error()))
	}
	return e, nil
}

func (r *run) isEvidence(id bb.EntryID) bool {
	e, _ := r.Tx.Entry(id) // one that is missing is refused later, by its id
	first, _ := r.Tx.Entry(r.ID)
	return contract.IsEvidence(e, first)
}

// schemaOf compiles the schema of a role's contract. It is nil for a role with none.
func schemaOf(role bb.Role) (*jsonschema.Schema, error) {
	c := contractOf(role)
	if c == nil || len(c.Schema) == 0 {
		return nil, nil
	}
	schema, err := contract.CompileCached(c.Schema)
	if err != nil {
		return nil, bb.ErrInvalid.With("the schema of role %s: %s", role.Name, oneLine(contract.Local(err.Error())))
	}
	return schema, nil
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
