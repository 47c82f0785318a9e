package eval

import (
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestChunksKeepTrackOfRecords(t *testing.T) {
	texts := []*sourceText{
		{Entry: bb.Entry{Key: "a", Source: "chat", Author: "Ann", Text: "Hi."}},
		{Entry: bb.Entry{Key: "b", Source: "chat", Author: "Bo", Text: "Hello."}},
		{Entry: bb.Entry{Key: "c", Source: "chat", Scope: "private", Text: "Psst."}},
		{Entry: bb.Entry{Key: "d", Source: "note", Text: "Same words again. Same words again."}},
	}
	if got := chunks(texts, 0); len(got) != len(texts) {
		t.Errorf("with no size, %d records made %d chunks", len(texts), len(got))
	}
	want := []chunk{
		{bb.Entry{Text: "Hi.\nBo: Hello."}, []span{texts[0].whole(), texts[1].whole()}},
		{bb.Entry{Text: "Psst."}, []span{texts[2].whole()}},
		{bb.Entry{Text: "Same words again."}, []span{{texts[3], 0, 17}}},
		{bb.Entry{Text: "Same words again."}, []span{{texts[3], 18, 35}}},
	}
	got := chunks(texts, 20)
	if !slices.EqualFunc(got, want, func(a, b chunk) bool { return a.Text == b.Text && slices.Equal(a.spans, b.spans) }) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
