// Package origin remembers the files on this machine that a run was started from, and tells how they have changed.
//
// The record is a file beside the board, and not on it. Whoever can write to a board must not be able to
// name the team file that a command runs, or the folders that it reads.
package origin

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/originfile"
)

// An Origin has the flags of one run, with absolute paths.
type Origin struct {
	Run   bb.EntryID `json:"run"`
	First time.Time  `json:"first"` // when the first run of its goal started, which tells board files apart

	Team     string   `json:"team,omitempty"` // a file; empty for a built-in team
	Docs     string   `json:"docs,omitempty"`
	Each     []string `json:"each,omitempty"` // empty if any of the items came from standard input
	Encoding string   `json:"encoding,omitempty"`

	Dir   string `json:"dir,omitempty"`   // from which the items were named
	Stamp string `json:"stamp,omitempty"` // of the items' files, as [documents.Items.Stamp] gives it
}

// Save adds a run's origin to the record in dir, unless it has no paths.
func Save(dir string, run bb.Run, o Origin) error {
	if o.Team == "" && o.Docs == "" && o.Each == nil {
		return nil
	}
	o.Run, o.First = run.ID, run.Today()
	line, err := json.Marshal(o)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, originfile.Name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(append([]byte("\n"), line...), '\n')) // so a line that a crash cut short spoils no other
	return errors.Join(err, file.Close())
}

// A Record is the origins of the runs that were started with one folder.
type Record map[bb.EntryID][]Origin

// Load reads the record in dir, which need not exist.
func Load(dir string) (Record, error) {
	file, err := os.Open(filepath.Join(dir, originfile.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	record, lines := Record{}, bufio.NewScanner(file)
	lines.Buffer(nil, 64<<20) // a shell may have given --each thousands of paths
	for lines.Scan() {
		var o Origin
		if json.Unmarshal(lines.Bytes(), &o) == nil {
			record[o.Run] = append(record[o.Run], o)
		}
	}
	return record, lines.Err()
}

// Of returns the origin of a run. A rerun that was started elsewhere has that of the last run of its goal to have one.
func (r Record) Of(run bb.Run) Origin {
	for _, id := range append([]bb.EntryID{run.ID}, run.Replaces...) {
		for _, o := range r[id] {
			if o.First.Equal(run.Today()) {
				if id != run.ID {
					o.Stamp = "" // its items may be those of another of the runs
				}
				return o
			}
		}
	}
	return Origin{}
}
