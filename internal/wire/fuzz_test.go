package wire

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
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
