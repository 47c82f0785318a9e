package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/observe"
	"github.com/chilpan/chilpan/internal/wire"
)

// HTTPToken is empty if there is none: a coordinator on the user's NATS keeps no token.
func (f *Flags) HTTPToken() (string, error) {
	if token := strings.TrimSpace(os.Getenv("CHILPAN_TOKEN")); token != "" || f.ServerURL() != "" {
		return token, nil
	}
	token, err := os.ReadFile(filepath.Join(f.Dir, wire.TokenFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the coordinator's token: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}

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
