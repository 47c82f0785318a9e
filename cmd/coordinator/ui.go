package main

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
	"github.com/chilpan/chilpan/internal/surface/web"
)

// usualHTTP stays the same from one use of ui to the next, so that links keep working.
const usualHTTP = "127.0.0.1:7420"

// httpPatience is how long an HTTP request waits for a coordinator.
const httpPatience = 10 * time.Second

func (a *app) ui() *cobra.Command {
	var o web.Options
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web inspector and the HTTP API until interrupted",
		Long: `Serve the web inspector and the HTTP API until interrupted. It prints a link that
signs a browser in. Programs send the token: CHILPAN_TOKEN if that is set, or
else the file "token" in --dir. With --tls-cert and --tls-key it speaks HTTPS.`,
		Example: "  coordinator ui\n  coordinator ui --http 0.0.0.0:8443 --allow-host board.example.com --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Logger, err = a.Logger(os.Stderr, zap.WarnLevel); err != nil {
				return err
			}
			if o.Addr == "" && free(usualHTTP) {
				o.Addr = usualHTTP
			}
			return a.connect(cmd.Context(), o.Logger, httpPatience, func(ctx context.Context, board *bb.Client) error {
				return a.serveHTTP(ctx, board, o)
			})
		},
	}
	httpFlags(cmd, &o, "`address` to serve on (default "+usualHTTP+", or a free port if that is taken)")
	return cmd
}

func httpFlags(cmd *cobra.Command, o *web.Options, usage string) {
	cmd.Flags().StringVar(&o.Addr, "http", "", usage)
	cmd.Flags().StringSliceVar(&o.Hosts, "allow-host", nil, "a further `name` that HTTP clients reach this machine by")
}

func free(address string) bool {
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
		cli.Note("There is no token here, so only this link gets in. For programs, set CHILPAN_TOKEN.")
	}
	link := s.SignInURL()
	if err := a.print(map[string]string{"url": s.URL(), "sign_in": link}, "%s", link); err != nil {
		return err
	}
	return s.Serve(ctx)
}
