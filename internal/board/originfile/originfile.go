// Package originfile names the file beside a board that lists the paths which runs were started from, and
// erases lines of it. Commands append to that file, and the coordinator erases from it.
package originfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Name is that of the file. Each line is a JSON object with the id of its run as "run".
const Name = "origins.jsonl"

// Erase overwrites with spaces the lines of the runs that are gone, and any that a crash has spoilt.
// It works in place, so it loses no line that a command appends meanwhile.
func Erase(dir string, gone func(run bb.EntryID) bool) error {
	file, err := os.OpenFile(filepath.Join(dir, Name), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	var offset int64
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		var origin struct{ Run bb.EntryID }
		if len(bytes.TrimSpace(line)) > 0 && (json.Unmarshal(line, &origin) != nil || gone(origin.Run)) {
			if _, err := file.WriteAt(bytes.Repeat([]byte(" "), len(line)), offset); err != nil {
				return err
			}
		}
		offset += int64(len(line)) + 1
	}
	return file.Sync()
}
