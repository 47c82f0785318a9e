//go:build unix

package store

import (
	"os"
	"syscall"
	"testing"
)

// As in a container's volume, the folder is not the user's own. Only root can give the file away, so others check just the mode.
func TestTheLockFileHasTheRightsOfTheBoardFile(t *testing.T) {
	path, owner := filled(t, 1), os.Getuid()
	if owner == 0 {
		owner = 1234
	}
	check(t, os.Remove(path+lockSuffix))
	check(t, os.Chown(path, owner, -1))
	check(t, os.Chmod(path, 0o660))
	for range 2 {
		check(t, open(t, path, "").Close())
		info, err := os.Stat(path + lockSuffix)
		check(t, err)
		if got := int(info.Sys().(*syscall.Stat_t).Uid); got != owner || info.Mode().Perm() != 0o660 {
			t.Errorf("it has owner %d and mode %v, want %d and 0660", got, info.Mode(), owner)
		}
	}
}
