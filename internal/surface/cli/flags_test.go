package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
)

func parse(t *testing.T, args ...string) (*Flags, *cobra.Command) {
	f, cmd := &Flags{}, &cobra.Command{}
	f.Bind(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	return f, cmd
}

func TestFlagsOutrankTheEnvironment(t *testing.T) {
	t.Setenv("CHILPAN_DIR", "env")
	t.Setenv("NATS_URL", "nats://secret@env")
	f, cmd := parse(t)
	if f.Dir != "env" || f.ServerURL() != "nats://secret@env" {
		t.Errorf("with no flags: %q, %q", f.Dir, f.ServerURL())
	}
	if usage := cmd.UsageString(); strings.Contains(usage, "secret") {
		t.Errorf("help shows the token:\n%s", usage)
	}
	if f, _ = parse(t, "--dir=flag", "--server=nats://flag"); f.Dir != "flag" || f.ServerURL() != "nats://flag" {
		t.Errorf("with flags: %q, %q", f.Dir, f.ServerURL())
	}
}

func TestCommandLine(t *testing.T) {
	for want, f := range map[string]Flags{
		"agent 'a b'":                               {Dir: bb.DefaultDir},
		`agent 'a b' --dir 'it'\''s'`:               {Dir: "it's"},
		"agent 'a b' --server nats://h:1 --space s": {Dir: "unused", Server: "nats://user:secret@h:1", Space: "s"},
	} {
		if got := f.CommandLine("agent", "a b"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLogger(t *testing.T) {
	var out strings.Builder
	log, err := (&Flags{level: "warn"}).Logger(&out, zap.DebugLevel)
	if err != nil {
		t.Fatal(err)
	}
	log.Info("quiet")
	log.Warn("loud\x1b[2J", zap.String("reason", "\u009b2J"))
	if got := out.String(); strings.Contains(got, "quiet") || !strings.Contains(got, "loud") || strings.ContainsFunc(got, isUnsafe) {
		t.Errorf("logged %q", got)
	}
	if _, err := (&Flags{level: "loud"}).Logger(&out, zap.InfoLevel); !errors.Is(err, bb.ErrInvalid) {
		t.Errorf("an unknown level gave %v", err)
	}
}

func TestTheFoldersTokenHoldsWithAnOutsideServer(t *testing.T) {
	t.Setenv("CHILPAN_TOKEN", "")
	f, _ := parse(t, "--dir", t.TempDir(), "--server=nats://elsewhere")
	if err := os.WriteFile(filepath.Join(f.Dir, "token"), []byte("sesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if token, err := f.HTTPToken(); token != "sesame" || err != nil {
		t.Errorf("got %q, %v", token, err)
	}
}
