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

// Saving a large file takes long enough for a kill to come first.
func TestALossIsRecordedBeforeTheCopyIsSaved(t *testing.T) {
	path := newPath(t)
	s := withNotes(t, path, "a")
	check(t, os.Remove(path))
	var meanwhile error
	openFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		meanwhile = recordedLoss(path)
		return os.OpenFile(name, flag, mode)
	}
	defer func() { openFile = os.OpenFile }()
	wantError(t, s.Close(), "Every write that it acknowledged is in")
	wantError(t, meanwhile, "was moved, replaced or deleted", "had not finished saving")
}

func TestALossThatFoundNoRoomStillKeepsStoresOut(t *testing.T) {
	path := filled(t, 1)
	check(t, os.Truncate(path+lockSuffix, 300))
	_, err := Open(path, "", nil)
	wantError(t, err, "a coordinator lost "+path, "coordinator restore --set-aside")
}
