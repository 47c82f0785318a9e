package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// Version is what Go recorded of the source: a tag, or a pseudo-version that ends in
// the commit, with "+dirty" after changes. Where it recorded nothing, it is "devel".
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

// addVersion gives a command --version, which heeds its --json.
func addVersion(root *cobra.Command) {
	root.Version = Version()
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
