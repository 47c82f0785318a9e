package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/chilpan/chilpan/internal/lib/version"
)

// addVersion gives a command --version, which heeds its --json.
func addVersion(root *cobra.Command) {
	root.Version = version.String()
	root.Flags().Bool("version", false, "print the version") // cobra's own would also take -v
	cobra.AddTemplateFunc("versionLine", func(cmd *cobra.Command) string {
		layout := "%s %s %s %s"
		if json, _ := cmd.Flags().GetBool("json"); json {
			layout = `{"name":%q,"version":%q,"go":%q,"platform":%q}`
		}
		return fmt.Sprintf(layout, cmd.Name(), cmd.Version, runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	})
	root.SetVersionTemplate("{{versionLine .}}\n")
}
