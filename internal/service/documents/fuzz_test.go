package documents

import (
	"errors"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

func FuzzSplitLosesNothing(f *testing.F) {
	f.Add("intro\n\n# A\n\none. two\n\nSub\n---\n```\n# no\n```\n- a\n\n- 칠판", uint8(12), true)
	f.Add("---\ntitle: x\n---\n|a|\n|-|\n> b", uint8(3), false)
	f.Fuzz(func(t *testing.T, text string, size uint8, isMarkdown bool) {
		source := map[bool]string{true: "a.md", false: "a.txt"}[isMarkdown]
		text = strings.ToValidUTF8(text, "?")
		if normalize(text) != text {
			return
		}
		if err := checkSplit(source, text, int(size)+1); err != nil {
			t.Error(err)
		}
	})
}

func FuzzJSONLinesGiveValidEntriesWithKeysOfTheirOwn(f *testing.F) {
	f.Add(`{"text":"a","time":"2024-05-31","n":1e400}` + "\n\n" + `{"text":"a","key":"k","data":{"x":[1]},"x":2}` + "\n" + `{"text":"b","key":"k"}`)
	f.Add(`{"text":"a","time":"9999-12-31T23:59:59+23:59","key":"k","confidence":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := recordReader{}.read("a.jsonl", text)
		if err != nil && (!errors.Is(err, blackboard.ErrInvalid) || !strings.HasPrefix(err.Error(), "a.jsonl:")) {
			t.Errorf("not a located error: %v", err)
		}
		seen := map[slot]bool{}
		for _, e := range entries {
			if _, err := plainjson.Marshal(e); err != nil || e.Validate() != nil || e.Key == "" || seen[slotOf(e)] || e.System {
				t.Errorf("%+v: %v", e, err)
			}
			seen[slotOf(e)] = true
		}
	})
}
