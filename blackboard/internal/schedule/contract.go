package schedule

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/prose"
)

// contractOf is nil for a role whose agent has the team file, and checks its own output.
func contractOf(role bb.Role) *bb.Contract { return cmp.Or(role.Person, role.External) }

// holdToContract checks what a person or a program wrote, and adds the marks in
// its text to its citations.
func holdToContract(role bb.Role, e bb.Entry) (bb.Entry, error) {
	if contractOf(role) == nil {
		return e, nil
	}
	e.Cites = slices.Clone(e.Cites)
	for _, name := range prose.Cited(e.Text) {
		var id bb.EntryID
		if err := id.UnmarshalText([]byte(name)); err != nil {
			return e, err
		}
		e.Cites = append(e.Cites, id)
	}
	slices.Sort(e.Cites)
	e.Cites = slices.Compact(e.Cites)
	if err := checkContract(role, e); err != nil {
		return e, bb.ErrInvalid.With("the answer will not do for role %s: %v", role.Name, err)
	}
	return e, nil
}

func checkContract(role bb.Role, e bb.Entry) error {
	p := contractOf(role)
	for _, heading := range p.Headings {
		if !prose.HasHeading(e.Text, heading) {
			return fmt.Errorf("the heading %q is missing", heading)
		}
	}
	if least, most := p.Words[0], p.Words[1]; most > 0 {
		if n := prose.CountWords(e.Text); n < least || n > most {
			return fmt.Errorf("it must have %d to %d words, and has %d", least, most, n)
		}
	}
	switch {
	case strings.TrimSpace(e.Content()) == "":
		return errors.New("it has no text and no data")
	case p.Cite && len(e.Cites) == 0:
		return errors.New("it must cite an entry, as in [e12]")
	case p.Keyed && e.Key == "":
		return errors.New("it needs a key")
	case p.Confidence && e.Confidence == nil:
		return errors.New("it needs a confidence")
	case len(p.Schema) == 0:
		return nil
	case len(e.Data) == 0:
		return fmt.Errorf("it needs data that satisfies %s", p.Schema)
	}
	schema, _ := schemaOf(role)                                   // adopt compiled it
	value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(e.Data)) // the entry is valid
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(value)); ok {
		_, flaws, _ := strings.Cut(invalid.Error(), "\n- ") // after a line that names the schema's address
		flaws = strings.NewReplacer("at '': ", "", "\n- ", "; ").Replace(flaws)
		return fmt.Errorf("in its data, %.600s", oneLine(flaws))
	}
	return nil
}

// schemaOf compiles the schema of a role's contract. It is nil for a role with none.
func schemaOf(role bb.Role) (schema *jsonschema.Schema, err error) {
	contract := contractOf(role)
	if contract == nil || len(contract.Schema) == 0 {
		return nil, nil
	}
	const address = "chilpan:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // of no scheme; the default reads files
	compiler.AssertFormat()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(contract.Schema))
	if err == nil {
		err = compiler.AddResource(address, document)
	}
	if err == nil {
		schema, err = compiler.Compile(address)
	}
	if err != nil {
		return nil, bb.ErrInvalid.With("the schema of role %s: %s", role.Name, oneLine(err.Error()))
	}
	return schema, nil
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
