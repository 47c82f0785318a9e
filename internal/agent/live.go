package agent

import (
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// newLiveJob returns a job that reads and writes the board, and records its calls there.
func (a *Agent) newLiveJob(lease protocol.Lease, board retryingBoard, servers servers) *job {
	live := gate.Live{Board: board, Lease: lease, Observe: a.metrics.observeCall}
	if a.standIn != nil {
		live.Send = a.standIn.Model
	}
	j := a.newJob(lease, board, live, servers)
	j.client, j.gate.Task = board.Client.Client, leasedTask{j}
	if p := lease.Precedent; p != nil && !p.Fresh {
		j.gate.Earlier = &gate.Earlier{Board: board, Fence: lease.Fence, Calls: p.Calls}
	}
	if a.standIn != nil {
		j.runTool = j.invokeStandIn
	}
	return j
}
