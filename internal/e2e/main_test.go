//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const moduleRoot = "../.."

// binDir holds the built commands.
var binDir string

func TestMain(m *testing.M) {
	// These tests mostly wait, so the default of one for each core is too few.
	if err := flag.Set("test.parallel", "4"); err != nil {
		log.Fatal(err)
	}
	var err error
	if binDir, err = os.MkdirTemp("", "chilpan-e2e"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	// The test cache cannot see what another process reads. Listing the source
	// folders here makes an edit to any of them run the tests again.
	err := filepath.WalkDir(moduleRoot, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path != moduleRoot && d.IsDir() && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return err
	}
	args := []string{"build", "-buildvcs=false", "-o", binDir}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/...")...)
	cmd.Dir = moduleRoot
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the commands: %w\n%s", err, output)
	}
	return nil
})

// environment builds the commands, and returns all the variables that they get.
// Only PATH is inherited, so no key or address can lead them off this machine.
func environment(t *testing.T) []string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return []string{"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
}
