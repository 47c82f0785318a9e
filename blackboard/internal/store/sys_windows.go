package store

import (
	"io/fs"
	"os"
)

// mmapSize leaves no room to spare, since Windows grows a file to the size of its map.
func mmapSize(int64) int { return 0 }

// lock takes no lock, since Windows does not move or delete a file that is open.
func lock(file *os.File, _ bool) (unlock func(), err error) { return func() { _ = file.Close() }, nil }

// isAt is always true, for the same reason.
func (db *database) isAt(string) (bool, error) { return true, nil }

// chown does nothing, since a new file takes its rights from its folder.
func chown(*os.File, fs.FileInfo) {}
