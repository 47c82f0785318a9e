package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/version"
)

// capture replaces a standard stream, and returns a function that reads what it got.
func capture(t *testing.T, stream **os.File) func() string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stream"))
	if err != nil {
		t.Fatal(err)
	}
	original := *stream
	*stream = file
	t.Cleanup(func() { *stream = original; file.Close() })
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

func TestExitCodes(t *testing.T) {
	const help = "For usage, see: tool --help\n"
	for name, c := range map[string]struct {
		args   string
		err    error
		code   int
		stderr string
	}{
		"success":      {"--need=x", nil, 0, ""},
		"already said": {"--need=x", errors.Join(Exit(4), nil), 4, ""},
		"failure":      {"--need=x", errors.New("disk \x1b[2Jfull"), 1, "tool: disk full\n"},
		"bad input":    {"--need=x", fmt.Errorf("read: %w", bb.ErrInvalid.With("no")), 2, "tool: read: no\n"},
		"unknown flag": {"--nope", nil, 2, "tool: unknown flag: --nope\n" + help},
		"missing flag": {"word", nil, 2, "tool: required flag(s) \"need\" not set\n" + help},
	} {
		t.Run(name, func(t *testing.T) {
			stderr := capture(t, &os.Stderr)
			cmd := &cobra.Command{Use: "tool", RunE: func(*cobra.Command, []string) error { return c.err }}
			cmd.Flags().String("need", "", "")
			cobra.CheckErr(cmd.MarkFlagRequired("need"))
			cmd.SetArgs(strings.Fields(c.args))
			if code := Main(cmd); code != c.code || stderr() != c.stderr {
				t.Errorf("got %d and %q, want %d and %q", code, stderr(), c.code, c.stderr)
			}
		})
	}
}

func TestVersionNeedsNoOtherFlag(t *testing.T) {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	for args, want := range map[string]string{
		"--version":        "agent " + version.String() + " " + runtime.Version() + " " + platform + "\n",
		"--version --json": `{"name":"agent","version":"` + version.String() + `","go":"` + runtime.Version() + `","platform":"` + platform + "\"}\n",
	} {
		cmd := &cobra.Command{Use: "agent --team T", Run: func(*cobra.Command, []string) { t.Error("the command ran") }}
		cmd.Flags().Bool("json", false, "")
		cmd.Flags().String("team", "", "")
		cobra.CheckErr(cmd.MarkFlagRequired("team"))
		addVersion(cmd)
		var out strings.Builder
		cmd.SetOut(&out)
		cmd.SetArgs(strings.Fields(args))
		if err := cmd.Execute(); err != nil || out.String() != want {
			t.Errorf("%s printed %q with error %v, want %q", args, out.String(), err, want)
		}
	}
}
