package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/surface/mcpserver"
	"github.com/chilpan/chilpan/internal/surface/observe"
	"github.com/chilpan/chilpan/internal/surface/web"
)

func (a *app) serve() *cobra.Command {
	var (
		o     server.Options
		site  web.Options
		tools mcpserver.Options
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Be the coordinator until interrupted",
		Long: `Be the coordinator until interrupted. Commands and agents on this machine find it
through --dir. Others give --server nats://TOKEN@HOST:PORT, with the token that
is kept in the file "token" there. With --http it also does what ui does, and
what mcp does at the path /mcp.`,
		Example: "  coordinator serve\n  coordinator serve --http :7420\n  coordinator serve --listen 0.0.0.0:4222\n  coordinator serve --server nats://nats.internal:4222 --space billing",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			o.Dir, o.Space, o.Server, o.Credentials = a.Dir, a.Space, a.ServerURL(), a.Credentials
			a.JSONLogs = a.json
			if o.Logger, err = a.Logger(os.Stderr, zap.InfoLevel); err != nil {
				return err
			}
			if err := tools.Validate(); err != nil {
				return err
			}
			s, err := server.Start(cmd.Context(), o)
			if err != nil {
				return err
			}
			o.Logger.Info("serving", zap.String("url", s.URL()), zap.String("dir", o.Dir))
			site.Logger, tools.Logger, tools.Version = o.Logger, o.Logger, cmd.Root().Version
			return errors.Join(a.serveBeside(cmd.Context(), s, site, tools), s.Close())
		},
	}
	cmd.Flags().StringVar(&o.Listen, "listen", "", "`address` of the embedded NATS server (default a free port on loopback)")
	cmd.Flags().DurationVar(&o.Lease, "lease", 15*time.Second, "how long a silent agent keeps a task")
	cmd.Flags().IntVar(&o.Replicas, "replicas", 0, "lead or stand by, with a log on `N` nodes of the --server cluster (3 or 5)")
	httpFlags(cmd, &site, "also serve the web inspector, the HTTP API and MCP on this `address`")
	mcpFlags(cmd, &tools, "mcp-", 0) // a coordinator calls no model unless it is told to
	a.BindMetrics(cmd)
	return cmd
}

// serveBeside offers what the flags ask for beside the coordinator, until ctx ends
// or something fails.
func (a *app) serveBeside(ctx context.Context, s *server.Server, site web.Options, tools mcpserver.Options) error {
	board, err := bb.NewClient(a.Client(httpPatience))
	if err != nil {
		return err
	}
	defer board.Close()
	registry := observe.NewRegistry()
	registry.MustRegister(observe.Space{Board: board})
	stop, err := a.ServeMetrics(registry, board, site.Logger)
	if err != nil {
		return err
	}
	defer stop()

	group, ctx := errgroup.WithContext(ctx)
	if site.Addr != "" {
		assistants, err := mcpserver.New(ctx, board, tools)
		if err != nil {
			return err
		}
		defer assistants.Close()
		site.MCP = assistants.Handler()
		group.Go(func() error { return a.serveHTTP(ctx, board, site) })
	}
	group.Go(func() error {
		select {
		case <-ctx.Done():
			return nil
		case err := <-s.Failed():
			return err
		}
	})
	return group.Wait()
}
