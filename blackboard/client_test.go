package blackboard_test

import (
	"reflect"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A Client has the fields of an internal type, which go doc does not show.
func TestAClientExportsNoField(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[bb.Client]()) {
		if field.IsExported() {
			t.Errorf("users can reach Client.%s", field.Name)
		}
	}
}
