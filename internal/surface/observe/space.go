package observe

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

var (
	byRole  = []string{"team", "role"}
	up      = prometheus.NewDesc("chilpan_up", "Whether a coordinator answered this scrape.", nil, nil)
	changes = prometheus.NewDesc("chilpan_changes_total", "Changes to the boards of the space.", nil, nil)
	ready   = prometheus.NewDesc("chilpan_tasks_ready", "Tasks that wait only for an agent. Scale on this.", byRole, nil)
	leased  = prometheus.NewDesc("chilpan_tasks_leased", "Tasks that are being worked.", byRole, nil)
	holders = prometheus.NewDesc("chilpan_agents", "Connected agents that hold the role.", byRole, nil)
)

// A Space collects the metrics of a coordinator's boards, by asking it at each scrape.
type Space struct{ Board *bb.Client }

// Describe is part of [prometheus.Collector].
func (Space) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{up, changes, ready, leased, holders} {
		out <- desc
	}
}

// Collect is part of [prometheus.Collector].
func (s Space) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	seq, noSeq := s.Board.Seq(ctx)
	queues, noQueues := protocol.Of(s.Board).Queues(ctx)
	agents, noAgents := s.Board.Agents(ctx)
	if noSeq != nil || noQueues != nil || noAgents != nil {
		gauge(up, 0)
		return
	}
	holding := map[[2]string]int{}
	for _, agent := range agents {
		for _, role := range agent.Roles {
			holding[[2]string{agent.Team, role}]++
		}
	}
	gauge(up, 1)
	out <- prometheus.MustNewConstMetric(changes, prometheus.CounterValue, float64(seq))
	for _, q := range queues {
		gauge(ready, q.Ready, q.Team, q.Role)
		gauge(leased, q.Leased, q.Team, q.Role)
		gauge(holders, holding[[2]string{q.Team, q.Role}], q.Team, q.Role)
	}
}
