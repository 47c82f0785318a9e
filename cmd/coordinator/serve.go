package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/web"
)

func (a *app) serve() *cobra.Command {
	var (
		o    server.Options
		site web.Options
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Be the coordinator until interrupted",
		Long: `Be the coordinator until interrupted. Commands and agents on this machine find it
through --dir. Others give --server nats://TOKEN@HOST:PORT, with the token that
is kept in the file "token" there. With --http it also does what ui does.`,
		Example: "  coordinator serve\n  coordinator serve --http :7420\n  coordinator serve --listen 0.0.0.0:4222\n  coordinator serve --server nats://nats.internal:4222 --space billing",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			o.Dir, o.Space, o.Server, o.Credentials = a.Dir, a.Space, a.ServerURL(), a.Credentials
			a.JSONLogs = a.json
			if o.Logger, err = a.Logger(os.Stderr, zap.InfoLevel); err != nil {
				return err
			}
			s, err := server.Start(o)
			if err != nil {
				return err
			}
			o.Logger.Info("serving", zap.String("url", s.URL()), zap.String("dir", o.Dir))
			if site.Addr != "" {
				site.Logger = o.Logger
				return errors.Join(a.serveBeside(cmd.Context(), site), s.Close())
			}
			<-cmd.Context().Done()
			return s.Close()
		},
	}
	cmd.Flags().StringVar(&o.Listen, "listen", "", "`address` of the embedded NATS server (default a free port on loopback)")
	cmd.Flags().DurationVar(&o.Lease, "lease", 15*time.Second, "how long a silent agent keeps a task")
	httpFlags(cmd, &site, "also serve the web inspector and the HTTP API on this `address`")
	return cmd
}
