package cli

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/observe"
)

// BindMetrics adds --metrics to a command that runs for long.
func (f *Flags) BindMetrics(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.metrics, "metrics", "", "`address` for /metrics, /healthz and /readyz, such as :9464")
}

// ServeMetrics does what --metrics asks, if anything, until it is stopped.
func (f *Flags) ServeMetrics(registry prometheus.Gatherer, board *bb.Client, log *zap.Logger) (stop func(), err error) {
	if f.metrics == "" {
		return func() {}, nil
	}
	if token, _ := f.HTTPToken(); token == "" && f.ServerURL() != "" {
		return nil, bb.ErrInvalid.With("--metrics needs a token for its scrapers; set CHILPAN_TOKEN")
	}
	url, stop, err := observe.Serve(f.metrics, registry, board, f.HTTPToken)
	if err == nil {
		log.Info("metrics are at " + url + "/metrics")
	}
	return stop, err
}
