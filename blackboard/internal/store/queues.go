package store

import (
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Queues counts the ready and the leased tasks of every role in the stored rules.
// An idle role is listed too, since whatever scales on it needs to see the zero.
func (tx *Tx) Queues() []protocol.Queue {
	leased := map[[2]string]int{}
	for _, id := range tx.Due(time.Time{}) {
		if t, _ := tx.Task(id); t.State == bb.TaskLeased {
			leased[[2]string{t.Team, t.Role}]++
		}
	}
	var queues []protocol.Queue
	listed := map[[2]string]bool{}
	for team := range under[bb.Rules](tx, rules, key()) {
		for _, role := range team.Roles {
			if name := [2]string{team.Team, role.Name}; !listed[name] {
				listed[name] = true
				q := protocol.Queue{Team: team.Team, Role: role.Name, Leased: leased[name]}
				for range tx.keys(ready, key(q.Team, q.Role), key(q.Team, q.Role)) {
					q.Ready++
				}
				queues = append(queues, q)
			}
		}
	}
	return queues
}
