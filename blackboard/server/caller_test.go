package server

import (
	"errors"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func TestARequestIsClosedToATokenWithoutItsRight(t *testing.T) {
	member, err := Join(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	for _, right := range []bb.Right{bb.RightRead, bb.RightPost, bb.RightReply, bb.RightWork, bb.RightAdmin} {
		_, secret, err := member.CreateToken(t.Context(), bb.Token{Name: string(right), Can: []bb.Right{right}})
		if err != nil {
			t.Fatal(err)
		}
		ctx := protocol.Bearer{Hash: wire.HashSecret(secret)}.Limit(t.Context())
		for op := range api {
			// No request can be read from a list, so one that is let in does nothing.
			_, err := wire.Ask[any](ctx, (*wire.Link)(member.Client), op, []int{})
			want := bb.ErrForbidden
			if rights, listed := limitedOps[op]; slices.Contains(rights, right) || listed && right == bb.RightAdmin {
				want = bb.ErrInvalid
			}
			if !errors.Is(err, want) {
				t.Errorf("%s with the right %s: got %v, want %s", op, right, err, want.Code)
			}
		}
	}
}
