package contract

import (
	"fmt"
	"testing"
)

func TestCachedSchemasAreReusedAndBounded(t *testing.T) {
	for n := range 2*maxCached + 1 {
		source := fmt.Appendf(nil, `{"const": %d}`, n)
		schema, err := CompileCached(source)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := CompileCached(source); again != schema {
			t.Fatalf("%s was compiled twice", source)
		}
		if CheckData(schema, fmt.Append(nil, n)) != nil || CheckData(schema, fmt.Append(nil, n-1)) == nil {
			t.Fatalf("%s gave another schema", source)
		}
		if len(cache.schemas) > maxCached {
			t.Fatalf("%d schemas are kept", len(cache.schemas))
		}
	}
}
