package server_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// BenchmarkStep times a task with one call, in runs that never end and have a scope each. Give -benchtime a count, as in 5000x.
func BenchmarkStep(b *testing.B) {
	const slots = 16
	for _, scopes := range []int{slots, 1000, 20_000} {
		b.Run(fmt.Sprint(scopes, " ready scopes"), func(b *testing.B) {
			ctx, dir := b.Context(), b.TempDir()
			s, err := server.Start(ctx, server.Options{Dir: dir})
			if err != nil {
				b.Fatal(err)
			}
			defer s.Close()
			client, err := bb.NewClient(bb.Options{Dir: dir})
			if err != nil {
				b.Fatal(err)
			}
			defer client.Close()
			ok := func(err error) bool {
				if err != nil {
					b.Error(err)
				}
				return err == nil
			}
			board, rules := protocol.Of(client), team(bb.Role{Name: "step", When: []string{"goal"}, Writes: "goal", Self: true})
			rules.Limits = bb.Limits{Tasks: 1 << 30, Depth: 1 << 30}
			_, err = board.Attach(ctx, "b", rules)
			ok(err)
			for first := 0; first < scopes; first += 500 {
				batch := bb.Import{Board: "b", Wake: true}
				for i := first; i < min(first+500, scopes); i++ {
					batch.Entries = append(batch.Entries, bb.Entry{Kind: "goal", Text: "Go.", Scope: fmt.Sprint("customer-", i)})
				}
				_, err = board.Import(ctx, batch)
				ok(err)
			}
			agent, used := bb.Agent{ID: "a", Team: "team", Roles: []string{"step"}}, bb.Usage{PromptTokens: 1}
			written := protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "Go on."}}}}
			var steps atomic.Int64
			var working sync.WaitGroup
			var leases [slots]*protocol.Lease
			for i := range leases {
				leases[i], err = board.LeaseWithin(ctx, 0, agent)
				ok(err)
			}
			b.ResetTimer()
			for _, lease := range leases {
				working.Go(func() {
					for steps.Add(1) <= int64(b.N) {
						call, err := board.Reserve(ctx, lease.Fence, bb.Receipt{Call: bb.Call{Reserved: used}})
						if !ok(err) || !ok(board.Settle(ctx, protocol.Settlement{Call: call, State: bb.CallDone, Usage: used})) {
							return
						}
						if lease, err = board.FinishAndLease(ctx, lease.Fence, written, &agent); !ok(err) {
							return
						}
					}
				})
			}
			working.Wait()
			b.StopTimer()
		})
	}
}
