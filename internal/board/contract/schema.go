package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The compiler wants an address for every schema. Nothing is loaded from it.
const (
	schemaBase = "chilpan:///"
	schemaURL  = schemaBase + "schema"
)

// A complaint goes into a repair prompt, where it takes room from sources.
const (
	maxFlaws      = 3
	maxFlawLength = 200
)

// Local takes that made-up address out of the compiler's messages.
func Local(text string) string {
	return strings.NewReplacer(schemaURL, "", schemaBase, "").Replace(text)
}

// Compile reads a JSON Schema, which can refer to no file or URL. Validate against
// it with [CheckData] or [CheckValue], which bound the time that its patterns take.
func Compile(source json.RawMessage) (*jsonschema.Schema, error) {
	p := new(patterns)
	return compile(source, p, p.compile)
}

// maxCached bounds the memory of a coordinator that meets ever new teams.
const maxCached = 256

var cache = struct {
	sync.Mutex
	schemas map[string]*jsonschema.Schema // by source
}{schemas: map[string]*jsonschema.Schema{}}

// CompileCached is [Compile] for a caller that has only the source each time it checks an entry.
// The schema is shared, and must not be changed.
func CompileCached(source json.RawMessage) (*jsonschema.Schema, error) {
	cache.Lock()
	defer cache.Unlock()
	if schema := cache.schemas[string(source)]; schema != nil {
		return schema, nil
	}
	schema, err := Compile(source)
	if err != nil {
		return nil, err
	}
	if len(cache.schemas) == maxCached {
		clear(cache.schemas)
	}
	cache.schemas[string(source)] = schema
	return schema, nil
}

// CompileRemote is [Compile] for a schema that its server enforces too. A pattern
// that cannot be read here is left to that server, so that its tool can still be used.
func CompileRemote(source json.RawMessage) (*jsonschema.Schema, error) {
	p := new(patterns)
	return compile(source, p, func(pattern string) (jsonschema.Regexp, error) {
		if re, err := p.compile(pattern); err == nil {
			return re, nil
		}
		return p.compile("")
	})
}

func compile(source json.RawMessage, p *patterns, engine jsonschema.RegexpEngine) (*jsonschema.Schema, error) {
	compiler, err := newCompiler(source, engine)
	if err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, err
	}
	schema.Extensions = append(schema.Extensions, p)
	return schema, nil
}

// newCompiler returns a compiler that has source at schemaURL.
func newCompiler(source json.RawMessage, engine jsonschema.RegexpEngine) (*jsonschema.Compiler, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // of no scheme; the default reads files
	compiler.AssertFormat()
	compiler.UseRegexpEngine(engine)
	return compiler, compiler.AddResource(schemaURL, document)
}

// CheckData says in one line how data must change to satisfy schema.
func CheckData(schema *jsonschema.Schema, data json.RawMessage) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return errors.New("data is not valid JSON")
	}
	return CheckValue("data", value, schema)
}

// CheckValue is CheckData for a decoded value, which its complaints call name.
func CheckValue(name string, value any, schema *jsonschema.Schema) error {
	err := validate(name, value, schema)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var complaints []string
	for _, flaw := range flawsOf(invalid) {
		path := strings.Join(append([]string{name}, flaw.InstanceLocation...), ".")
		oneLine := strings.Join(strings.Fields(path+" "+describeFlaw(flaw.ErrorKind)), " ")
		complaints = append(complaints, fmt.Sprintf("%.*s", maxFlawLength, oneLine))
	}
	if more := len(complaints) - maxFlaws; more > 0 {
		complaints = append(complaints[:maxFlaws], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(complaints, "; "))
}
