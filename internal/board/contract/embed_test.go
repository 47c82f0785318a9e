package contract

import "testing"

func wrap(inner string) string { return `{"required":["data"],"properties":{"data":` + inner + `}}` }

func TestAnEmbeddedSchemaKeepsItsMeaning(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`
	for _, c := range []struct{ schema, good, bad string }{
		{`{"required":["n"],"properties":{"next":{"$ref":"#"}}}`, `{"n":1,"next":{"n":2}}`, `{"n":1,"next":{"data":{"n":2}}}`},
		{`{"type":"array","items":{"$ref":""}}`, `[[]]`, `[{"data":[]}]`},
		{`{"properties":{"a":{"type":"string"},"b":{"$ref":"#/properties/a"}}}`, `{"b":"x"}`, `{"b":1}`},
		{`{"prefixItems":[{},{"const":1}],"items":{"anyOf":[{"$ref":"#/prefixItems/1"}]}}`, `[0,1,1]`, `[0,1,0]`},
		{`{"properties":{"a/b ~é%":{"items":{"$ref":"#/properties/a~1b%20~0%C3%A9%25"},"type":"array"}}}`, `{"a/b ~é%":[[]]}`, `{"a/b ~é%":[1]}`},
		{`{"$id":"https://example.com/tree","type":"array","items":{"$ref":"tree"}}`, `[[]]`, `[1]`},
		{`{"items":{"$ref":"#n"},"$defs":{"x":{"$anchor":"n","type":"null"}}}`, `[null]`, `[1]`},
		{`{"$dynamicAnchor":"n","type":"array","items":{"$dynamicRef":"#n"}}`, `[[]]`, `[1]`},
		{`{"properties":{"a":{"$id":"inner","type":"array","items":{"$ref":"#"}}}}`, `{"a":[[]]}`, `{"a":[{}]}`},
		{`{"prefixItems":[{"$ref":"#/$defs/data"},{"$ref":"#/definitions/data"},{"$ref":"#"}],"$defs":{"data":{"const":1}},"definitions":{"data":{"const":2}}}`, `[1,2,[1]]`, `[1,1]`},
		{`{"$ref":"#/$defs/a","$defs":{"a":{"type":"array","items":{"$ref":"#/$defs/b"}},"b":{"$ref":"#"}}}`, `[[]]`, `[1]`},
		{`{"items":{"$ref":"#/components/x"},"components":{"x":false}}`, `[]`, `[1]`},
		{`{` + draft7 + `"items":[{"$ref":"#/definitions/n","minimum":5}],"additionalItems":false,"definitions":{"n":{"type":"number"}}}`, `[1]`, `[1,2]`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","id":"http://example.com/a","items":{"$ref":"#"},"minimum":1,"exclusiveMinimum":true}`, `[2]`, `[1]`},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","$recursiveAnchor":true,"type":"array","items":{"$recursiveRef":"#"}}`, `[[]]`, `[1]`},
		{`{"items":{"$ref":"https://json-schema.org/draft/2020-12/schema"}}`, `[{}]`, `[1]`},
		{`{"const":{"$ref":"#","$id":"a"}}`, `{"$ref":"#","$id":"a"}`, `{"$ref":"#"}`},
		{`{"properties":{"$ref":{"enum":[{"$ref":"#"}]},"id":{"const":1},"const":{"$ref":"#"}}}`, `{"$ref":{"$ref":"#"},"const":{"id":1}}`, `{"const":{"id":2}}`},
	} {
		embedded := Embed([]byte(c.schema), wrap)
		alone, errAlone := Compile([]byte(c.schema))
		whole, err := Compile(embedded)
		if errAlone != nil || err != nil {
			t.Fatalf("%s: %v\n%s: %v", c.schema, errAlone, embedded, err)
		}
		for data, want := range map[string]bool{c.good: true, c.bad: false} {
			before, after := CheckData(alone, []byte(data)), CheckData(whole, []byte(`{"data":`+data+`}`))
			if (before == nil) != want || (after == nil) != want {
				t.Errorf("%s against\n%s: %v\n%s: %v", data, c.schema, before, embedded, after)
			}
		}
	}
}

func TestEmbeddingKeepsOrderAndRefersOnlyToTheRootsDefinitions(t *testing.T) {
	const (
		source = `{"$schema":"https://json-schema.org/draft/2020-12/schema","properties":{"z":{"default":{"$ref":"#"}},"a":{"$ref":"#/properties/z"}}}`
		want   = `{"required":["data"],"properties":{"data":{"properties":{"z":{"default":{"$ref":"#"}},"a":{"$ref":"#/$defs/z"}}}},"$defs":{"z":{"default":{"$ref":"#"}}}}`
	)
	if got := Embed([]byte(source), wrap); string(got) != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}
