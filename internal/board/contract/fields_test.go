package contract

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestFieldsAreThoseOfAnEntrysJSON(t *testing.T) {
	const whole = `{"id":"e9","board":"b","kind":"k","text":"t","author":"a","time":"2026-03-01T09:00:00.5+09:00","data":{"n":[1,1e999]},
		"title":"T","source":"s","part":"p","line":1,"end_line":2,"unit":"page","order":3,"tags":["x"],"key":"y","version":4,"scope":"z",
		"parent":"e1","cites":["e2","e3"],"confidence":0,"pinned":true,"visible_to":["r"],"system":true,"run":"e4","task":"t5",
		"covers":["e6"],"seq":7,"corrects":"e8","ended":10,"replaced_by":"e11","retracted":true,"removed":true}`
	for _, text := range []string{whole, `{"kind":"k","text":""}`} {
		var (
			e    bb.Entry
			want map[string]any
		)
		if err := json.Unmarshal([]byte(text), &e); err != nil {
			t.Fatal(err)
		}
		_ = json.Unmarshal([]byte(text), &want) // 1e999 becomes nil
		if diff := cmp.Diff(want, Fields(e)); diff != "" {
			t.Error(diff)
		}
		if n := reflect.TypeOf(e).NumField(); text == whole && len(want) != n {
			t.Errorf("this test has %d of an entry's %d fields", len(want), n)
		}
	}
}
