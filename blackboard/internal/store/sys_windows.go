package store

// mmapSize leaves no room to spare, since Windows grows a file to the size of its map.
func mmapSize(int64) int { return 0 }

// lockFolder takes no lock, since Windows does not remove a file that is open.
func lockFolder(string, bool) (unlock func(), locked bool) { return func() {}, true }

// isAt is always true, since Windows does not move or delete a file that is open.
func (db *database) isAt(string) (bool, error) { return true, nil }

// shareOwner does nothing, since a new file takes its rights from its folder.
func (db *database) shareOwner(*database) {}
