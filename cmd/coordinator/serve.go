package main

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/surface/cli"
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
			return cmp.Or(a.serveEndpoints(cmd.Context(), s, site, tools), s.Close())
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

// serveEndpoints serves the metrics, HTTP and MCP that the flags ask for, until ctx
// ends or one of them or the coordinator fails.
func (a *app) serveEndpoints(ctx context.Context, s *server.Server, site web.Options, tools mcpserver.Options) error {
	board, err := bb.NewClient(a.Client(httpPatience))
	if err != nil {
		return err
	}
	defer board.Close()
	registry := observe.NewRegistry()
	registry.MustRegister(observe.SpaceCollector{Board: board})
	stop, err := a.ServeMetrics(registry, board, site.Logger)
	if err != nil {
		return err
	}
	defer stop()

	group, ctx := errgroup.WithContext(ctx)
	if site.Addr != "" {
		mcpServer, err := mcpserver.New(ctx, board, tools)
		if err != nil {
			return err
		}
		defer mcpServer.Close()
		site.MCP = mcpServer.Handler()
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

// defaultHTTPAddr has a fixed port, so that links keep working when ui restarts.
const defaultHTTPAddr = "127.0.0.1:7420"

// httpPatience is how long an HTTP request waits for a coordinator.
const httpPatience = 10 * time.Second

func (a *app) ui() *cobra.Command {
	var o web.Options
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web inspector and the HTTP API until interrupted",
		Long: `Serve the web inspector and the HTTP API until interrupted. It prints a link that
signs a browser in. Programs send a token from "token create", or the one that may
do everything: CHILPAN_TOKEN if that is set, or else the file "token" in --dir.
With --tls-cert and --tls-key it speaks HTTPS.`,
		Example: "  coordinator ui\n  coordinator ui --http 0.0.0.0:8443 --allow-host board.example.com --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Logger, err = a.Logger(os.Stderr, zap.WarnLevel); err != nil {
				return err
			}
			if o.Addr == "" && canListen(defaultHTTPAddr) {
				o.Addr = defaultHTTPAddr
			}
			return a.connect(cmd.Context(), o.Logger, httpPatience, func(ctx context.Context, board *bb.Client) error {
				return a.serveHTTP(ctx, board, o)
			})
		},
	}
	httpFlags(cmd, &o, "`address` to serve on (default "+defaultHTTPAddr+", or a free port if that is taken)")
	return cmd
}

func httpFlags(cmd *cobra.Command, o *web.Options, usage string) {
	cmd.Flags().StringVar(&o.Addr, "http", "", usage)
	cmd.Flags().StringSliceVar(&o.Hosts, "allow-host", nil, "a further `name` that HTTP clients reach this machine by")
}

func canListen(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

// serveHTTP prints the link that signs a browser in, and serves until ctx ends.
func (a *app) serveHTTP(ctx context.Context, board *bb.Client, o web.Options) error {
	_, err := board.Seq(ctx) // finds a coordinator or becomes one, which makes the token
	if err != nil {
		return err
	}
	if o.Token, err = a.HTTPToken(); err != nil {
		return err
	}
	o.Dir, o.Cert, o.Key = a.Dir, a.Credentials.Cert, a.Credentials.Key
	s, err := web.Listen(board, o)
	if err != nil {
		return err
	}
	if o.Token == "" {
		cli.Note("This folder has no token of its own. For programs, set CHILPAN_TOKEN or see: coordinator token create")
	}
	link := s.SignInURL()
	if err := a.print(map[string]string{"url": s.URL(), "sign_in": link}, "%s", link); err != nil {
		return err
	}
	return s.Serve(ctx)
}

func (a *app) mcp() *cobra.Command {
	var o mcpserver.Options
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the board to a coding assistant, over MCP",
		Long: `Offer the board to a coding assistant, over MCP on standard input and output.
The assistant's editor starts it. All that share a --dir share one memory and
one queue. For streamable HTTP, see serve --http.`,
		Example: "  coordinator mcp --dir /home/me/project/.chilpan\n  coordinator mcp --board billing --team team.yaml --budget 2000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Logger, err = a.Logger(os.Stderr, zap.WarnLevel); err != nil {
				return err
			}
			// Without this, replying to a crashed editor would kill us before we release its tasks.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			o.Version = cmd.Root().Version
			return a.connect(cmd.Context(), o.Logger, httpPatience, func(ctx context.Context, board *bb.Client) error {
				s, err := mcpserver.New(ctx, board, o)
				if err != nil {
					return err
				}
				defer s.Close()
				return s.ServeStdio()
			})
		},
	}
	mcpFlags(cmd, &o, "", defaultSlots)
	return cmd
}

func mcpFlags(cmd *cobra.Command, o *mcpserver.Options, prefix string, slots int) {
	flags := cmd.Flags()
	flags.StringVar(&o.Board, prefix+"board", "shared", "the board of tool calls that name none")
	flags.Var(boundFlag{&o.Scope}, prefix+"scope", "tools write in this scope, and see no other")
	flags.StringArrayVar(&o.Teams, prefix+"team", nil, "a team `file` that tools may run and lease from; may be repeated")
	flags.IntVar(&o.Budget, prefix+"budget", 4000, "the most tokens in a tool's reply")
	flags.DurationVar(&o.Hold, prefix+"hold", time.Hour, "how long a silent assistant keeps a task")
	flags.IntVar(&o.Slots, prefix+"slots", slots, "tasks of a tool's run to work at once; 0 leaves them to agents")
}
