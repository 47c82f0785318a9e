package server

import (
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// notify announces committed changes. They are only hints, so a failure costs
// listeners nothing but latency.
func (s *Server) notify(changes []bb.Change) {
	last := map[bb.TaskID]uint64{} // a task that was leased at once is no reason to wake idle agents
	for _, c := range changes {
		last[c.Task] = c.Seq
	}
	for _, c := range changes {
		kind := wire.KindRun
		switch {
		case c.Entry != 0:
			kind = c.Kind
		case c.Call != 0:
			kind = wire.KindCall
		case c.Task != 0 && c.State == string(bb.TaskReady) && last[c.Task] == c.Seq:
			kind = wire.KindReady
		case c.Task != 0:
			kind = wire.KindTask
		default:
			s.log.Info("run "+c.State, zap.Stringer("run", c.Run), zap.String("board", c.Board))
			s.traceRun(c.Run)
		}
		body, _ := plainjson.Marshal(c) // plain fields
		_ = s.conn.Publish(wire.ChangeSubject(s.address.Space, c.Board, kind), body)
	}
}
