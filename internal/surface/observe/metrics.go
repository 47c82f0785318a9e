package observe

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// probeTimeout is how long a probe or a scrape waits for the coordinator.
const probeTimeout = 3 * time.Second

// NewRegistry returns a registry with the process and Go runtime metrics.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Serve answers /metrics, /healthz and /readyz on addr until stop is called. An address
// with no host means loopback. Only /metrics reveals anything, so only it needs the token.
// token is called for each scrape, since an agent may start before the token exists.
func Serve(addr string, registry prometheus.Gatherer, board *bb.Client, token func() (string, error)) (url string, stop func(), err error) {
	if host, port, err := net.SplitHostPort(addr); err == nil && host == "" {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", nil, bb.ErrInvalid.With("cannot serve metrics: %v", err)
	}
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		want, _ := token() // with no token, every scrape is refused
		if want == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+want)) != 1 {
			http.Error(w, `send "Authorization: Bearer TOKEN", with CHILPAN_TOKEN or else the file "token" in the coordinator's folder`, http.StatusUnauthorized)
			return
		}
		metrics.ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if _, err := board.Seq(ctx); err != nil {
			http.Error(w, "no coordinator answers", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends only when it is closed
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}

var (
	byRole  = []string{"team", "role"}
	up      = prometheus.NewDesc("chilpan_up", "Whether a coordinator answered this scrape.", nil, nil)
	changes = prometheus.NewDesc("chilpan_changes_total", "Changes to the boards of the space.", nil, nil)
	ready   = prometheus.NewDesc("chilpan_tasks_ready", "Tasks that wait only for an agent. Scale on this.", byRole, nil)
	leased  = prometheus.NewDesc("chilpan_tasks_leased", "Tasks that are being worked.", byRole, nil)
	holders = prometheus.NewDesc("chilpan_agents", "Connected agents that hold the role.", byRole, nil)
)

// A SpaceCollector collects the metrics of a coordinator's boards, by asking it at each scrape.
type SpaceCollector struct{ Board *bb.Client }

// Describe is part of [prometheus.Collector].
func (SpaceCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{up, changes, ready, leased, holders} {
		out <- desc
	}
}

// Collect is part of [prometheus.Collector].
func (s SpaceCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	seq, seqErr := s.Board.Seq(ctx)
	queues, queuesErr := protocol.Of(s.Board).Queues(ctx)
	agents, agentsErr := s.Board.Agents(ctx)
	if seqErr != nil || queuesErr != nil || agentsErr != nil {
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
