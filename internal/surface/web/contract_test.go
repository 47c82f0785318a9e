package web

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/explain"
)

type node = map[string]any

// spec is openapi.yaml, with its objects closed so that an undocumented field fails.
var spec = sync.OnceValue(func() node {
	var document node
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		panic(err)
	}
	closeObjects(document, "")
	return document
})

func closeObjects(value any, under string) {
	switch value := value.(type) {
	case node:
		for key, child := range value {
			closeObjects(child, key)
		}
		if ref, _ := value["$ref"].(string); strings.Contains(ref, "/schemas/") && under != "allOf" {
			value["unevaluatedProperties"] = false
		}
	case []any:
		for _, item := range value {
			closeObjects(item, under)
		}
	}
}

// find returns the part of the spec at a JSON pointer, and where a reference there leads.
func find(pointer string) (part node, at string) {
	part = spec()
	for _, key := range strings.Split(pointer, "/")[1:] {
		part, _ = part[strings.ReplaceAll(key, "~1", "/")].(node)
	}
	if ref, ok := part["$ref"].(string); ok {
		return find(ref[1:])
	}
	return part, pointer
}

// operations maps each pattern, such as "GET /runs/{id}", to its pointer.
var operations = sync.OnceValue(func() map[string]string {
	pointers := map[string]string{}
	for path, item := range spec()["paths"].(node) {
		for method := range item.(node) {
			if method != "parameters" {
				pointers[strings.ToUpper(method)+" "+path] = "/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + method
			}
		}
	}
	return pointers
})

var (
	compiling sync.Mutex
	compiler  = sync.OnceValue(func() *jsonschema.Compiler {
		c := jsonschema.NewCompiler()
		c.AssertFormat()
		_ = c.AddResource("urn:openapi", spec()) // it is the only one
		return c
	})
)

func (g *rig) validate(pointer, text string) {
	g.Helper()
	compiling.Lock()
	schema, err := compiler().Compile("urn:openapi#" + pointer)
	compiling.Unlock()
	g.must(err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		g.Fatalf("openapi.yaml does not describe %.1000s\n%v", text, err)
	}
}

// conform holds one exchange to the spec.
func (g *rig) conform(response *http.Response, sent, received string) {
	g.Helper()
	const jsonSchema = "/content/application~1json/schema"
	if !strings.HasPrefix(response.Request.URL.Path, apiRoot) {
		return
	}
	if response.StatusCode >= 400 {
		g.validate("/components/responses/Error"+jsonSchema, received)
		return
	}
	mux := http.NewServeMux()
	for pattern := range operations() {
		mux.Handle(strings.Replace(pattern, " ", " "+apiRoot, 1), http.NotFoundHandler())
	}
	_, pattern := mux.Handler(response.Request)
	pattern = strings.Replace(pattern, apiRoot, "", 1)
	operation := operations()[pattern]
	described, at := find(operation + "/responses/" + strconv.Itoa(response.StatusCode))
	content, _ := described["content"].(node)
	mediaType := response.Header.Get("Content-Type")
	if described == nil || mediaType != "" && content[mediaType] == nil {
		g.Fatalf("openapi.yaml does not have %s answer %s with %q", response.Request.URL.Path, response.Status, mediaType)
	}
	if sent != "" {
		g.validate(operation+"/requestBody"+jsonSchema, sent)
	}
	if mediaType == "application/json" {
		g.validate(at+jsonSchema, received)
	}
	g.used[pattern] = true
}

func TestTheContractHasEveryRouteAndParameter(t *testing.T) {
	served := map[string][]string{"GET /openapi.yaml": nil, "POST /session": nil, "DELETE /session": nil}
	for _, rt := range routes {
		served[rt.method+" "+rt.path] = slices.Sorted(strings.FieldsSeq(rt.params))
	}
	described := map[string][]string{}
	for pattern, pointer := range operations() {
		operation, _ := find(pointer)
		params, _ := operation["parameters"].([]any)
		var names []string
		for _, item := range params {
			param := item.(node)
			if ref, ok := param["$ref"].(string); ok {
				param, _ = find(ref[1:])
			}
			if param["in"] == "query" {
				names = append(names, param["name"].(string))
			}
		}
		described[pattern] = slices.Sorted(slices.Values(names))
	}
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("-served +described:\n%s", diff)
	}
}

// This catches the optional fields that no other test happens to see.
func TestTheContractHasEveryField(t *testing.T) {
	neverSent := map[string][]string{"Lease": {"precedent"}}
	for name, record := range map[string]any{
		"SQL": bb.SQL{}, "Table": bb.Table{}, "Board": bb.Board{}, "Entry": excerpt{}, "Hit": hit{}, "Imported": bb.Imported{}, "Change": bb.Change{}, "Text": protocol.Text{},
		"Rules": bb.Rules{}, "Role": bb.Role{}, "Contract": bb.Contract{}, "Limits": bb.Limits{}, "Spend": bb.Spend{}, "Usage": bb.Usage{},
		"Run": bb.Run{}, "Source": bb.Source{}, "Task": bb.Task{}, "Graph": graph{}, "Call": bb.Call{}, "Receipt": bb.Receipt{}, "Placement": bb.Placement{},
		"Agent": bb.Agent{}, "Queue": protocol.Queue{}, "Lease": protocol.Lease{}, "Outcome": protocol.Outcome{}, "Ask": bb.Ask{}, "PastAsk": bb.PastAsk{}, "View": view.Selection{},
		"Lineage": explain.Lineage{}, "Node": explain.Node{}, "Waking": explain.Waking{}, "Sighting": explain.Sighting{},
		"Erased": bb.Erased{}, "Timer": bb.Timer{}, "ArmedTimer": bb.ArmedTimer{}, "Spending": bb.Spending{}, "Token": bb.Token{}, "Stale": bb.Stale{}, "Comparison": protocol.Comparison{}, "OutputChange": protocol.OutputChange{},
	} {
		described := append(properties("/components/schemas/"+name), neverSent[name]...)
		for _, field := range reflect.VisibleFields(reflect.TypeOf(record)) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" && !slices.Contains(described, key) {
				t.Errorf("schema %s in openapi.yaml lacks the field %s", name, key)
			}
		}
	}
}

func properties(pointer string) []string {
	schema, _ := find(pointer)
	own, _ := schema["properties"].(node)
	names := slices.Collect(maps.Keys(own))
	parts, _ := schema["allOf"].([]any)
	for _, part := range parts {
		names = append(names, properties(part.(node)["$ref"].(string)[1:])...)
	}
	return names
}
