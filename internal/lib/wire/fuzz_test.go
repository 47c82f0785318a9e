package wire

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Whatever header came before, and however parts are lost, repeated or reordered,
// a body comes out whole or not at all, and a clean retry gets through.
func FuzzPartsJoinWholeOrNotAtAll(f *testing.F) {
	f.Add("1/9", []byte{0, 1, 1, 2, 3})
	f.Add("-1/0", []byte{3, 0, 2, 1, 0, 1, 2, 3})
	f.Fuzz(func(t *testing.T, stray string, order []byte) {
		const body = "abcd"
		parts, joined := assembler{}, false
		parts.add("other", &nats.Msg{Header: nats.Header{partHeader: {stray}}, Data: []byte("x")})
		for _, i := range append(order[:len(order):len(order)], 0, 1, 2, 3) {
			i %= 4
			var got []byte
			got, joined = parts.add("c", &nats.Msg{Header: nats.Header{partHeader: {fmt.Sprintf("%d/4", i+1)}}, Data: []byte{body[i]}})
			if joined && string(got) != body {
				t.Fatalf("joined %q", got)
			}
		}
		if !joined || parts["c"] != nil {
			t.Error("the retry did not get through, or left something behind")
		}
	})
}

// Records are written by one JSON library and read by another, so the two must agree.
func FuzzUnmarshalReadsWhatMarshalWrote(f *testing.F) {
	f.Add("칠판 \"a\\b\"\n\x00\u2028😀<&>\x7f", `{"n": 1.50, "big": 12345678901234567890, "s": "\ud83d"}`, 0.1, int64(1))
	f.Add("\xff\\u0041\\", `[[null], ""]`, 1e-320, int64(1<<62))
	type record struct {
		Text  string
		Data  json.RawMessage
		Score *float64
		Time  time.Time
		Tags  map[string][]string
	}
	f.Fuzz(func(t *testing.T, text, data string, score float64, nanos int64) {
		when := time.Unix(0, nanos).In(time.FixedZone("", 19800))
		written, err := plainjson.Marshal(record{text, json.RawMessage(data), &score, when, map[string][]string{text: {text}}})
		var got, want record
		if err != nil || json.Unmarshal(written, &want) != nil {
			t.Skip()
		}
		err = plainjson.Unmarshal(written, &got)
		clear(written) // as bbolt may, once a transaction ends
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
	})
}
