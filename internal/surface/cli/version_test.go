package cli

import (
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/chilpan/chilpan/internal/lib/version"
)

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
