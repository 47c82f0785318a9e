package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/wire"
	"github.com/chilpan/chilpan/internal/surface/observe"
)

// Flags are those that every command takes.
type Flags struct {
	Dir, Server, Space string
	Credentials        bb.Credentials
	JSONLogs           bool // one object a line, for a collector
	metrics            string
	level              string
}

// Bind adds the flags to a command and all beneath it.
func (f *Flags) Bind(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.Dir, "dir", cmp.Or(os.Getenv("CHILPAN_DIR"), bb.DefaultDir), "folder of the board file (or CHILPAN_DIR)")
	flags.StringVar(&f.Server, "server", "", "NATS `URL`, in place of the embedded server (or NATS_URL)")
	flags.StringVar(&f.Space, "space", "", "which of the coordinators on a NATS server (default main)")
	flags.StringVar(&f.Credentials.User, "creds", os.Getenv("NATS_CREDS"), "NATS credentials `file` (or NATS_CREDS)")
	flags.StringVar(&f.Credentials.CA, "tls-ca", os.Getenv("NATS_CA"), "`file` of the TLS authorities to trust (or NATS_CA)")
	flags.StringVar(&f.Credentials.Cert, "tls-cert", os.Getenv("NATS_CERT"), "TLS certificate `file` to present (or NATS_CERT)")
	flags.StringVar(&f.Credentials.Key, "tls-key", os.Getenv("NATS_KEY"), "`file` of its key (or NATS_KEY)")
	flags.StringVar(&f.level, "log", "", "least `level` to log: debug, info, warn or error")
	cobra.CheckErr(root.MarkPersistentFlagDirname("dir"))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("log", cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp)))
}

// ServerURL returns --server, or else NATS_URL. The variable is not the flag's
// default, because help would then print its password.
func (f *Flags) ServerURL() string { return cmp.Or(f.Server, os.Getenv("NATS_URL")) }

// Client returns the options for connecting to the coordinator that the flags name.
func (f *Flags) Client(patience time.Duration) bb.Options {
	return bb.Options{Dir: f.Dir, Server: f.ServerURL(), Space: f.Space, Credentials: f.Credentials, Patience: patience}
}

// CommandLine formats a command for a person to paste, with the flags that reach the
// same coordinator. It leaves out any token or password.
func (f *Flags) CommandLine(words ...string) string {
	words = slices.Clone(words)
	if f.Server != "" {
		words = append(words, "--server", wire.Address{URL: f.Server}.String())
		c := f.Credentials
		for _, flag := range [][]string{{"--creds", c.User}, {"--tls-ca", c.CA}, {"--tls-cert", c.Cert}, {"--tls-key", c.Key}} {
			if flag[1] != "" {
				words = append(words, flag...)
			}
		}
	} else if f.Dir != bb.DefaultDir {
		words = append(words, "--dir", f.Dir)
	}
	if f.Space != "" {
		words = append(words, "--space", f.Space)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = lazyregexp.New(`^[\pL\pN_./:-]+$`)

// Logger logs to w at the level that --log names, or else at fallback.
func (f *Flags) Logger(w io.Writer, fallback zapcore.Level) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(cmp.Or(f.level, fallback.String()))
	if err != nil {
		return nil, bb.ErrInvalid.With("--log takes debug, info, warn or error, not %q", f.level)
	}
	out := zapcore.Lock(zapcore.AddSync(safeWriter{w}))
	if f.JSONLogs {
		config := zap.NewProductionEncoderConfig()
		config.EncodeTime = zapcore.RFC3339NanoTimeEncoder
		return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(config), out, level)), nil
	}
	config := zap.NewDevelopmentEncoderConfig()
	config.EncodeTime, config.ConsoleSeparator = zapcore.TimeEncoderOfLayout("15:04:05.000"), " "
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(config), out, level)), nil
}

// HTTPToken returns the token for the API and the metrics. It may be empty, since
// only a coordinator with an embedded NATS server writes the token file.
func (f *Flags) HTTPToken() (string, error) {
	if token := strings.TrimSpace(os.Getenv("CHILPAN_TOKEN")); token != "" && !wire.IsSecret(token) { // a created one is for clients
		return token, nil
	}
	token, err := os.ReadFile(filepath.Join(f.Dir, wire.TokenFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the coordinator's token: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}

// BindMetrics adds --metrics to a long-running command.
func (f *Flags) BindMetrics(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.metrics, "metrics", "", "`address` for /metrics, /healthz and /readyz, such as :9464")
}

// ServeMetrics serves metrics until stop is called, if --metrics was given.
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

// CompleteFiles lets the shell complete file names.
func CompleteFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// CompleteTeams offers team files and built-in teams. If none matches, the shell
// falls back to file names.
func CompleteTeams(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	files, _ := filepath.Glob(typed + "*.y*ml") // a malformed pattern matches nothing
	return startingWith(typed, append(files, configs.Teams()...)), cobra.ShellCompDirectiveDefault
}

// CompleteRoles offers the roles of the command's --team.
func CompleteRoles(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []string
	name, _ := cmd.Flags().GetString("team")
	if t, err := team.Load(name); err == nil {
		for _, role := range t.Rules().Roles {
			names = append(names, role.Name)
		}
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
}
