package eval

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/singleflight"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A reply is what the team or a model said. It holds no score, so that it stays valid
// when the expected answers or the evidence are corrected.
type reply struct {
	Text   string   `json:"text"`
	Usage  bb.Usage `json:"usage"`
	Reason string   `json:"reason,omitempty"` // why it failed

	// Only the team's replies have these.
	State bb.RunState    `json:"state,omitempty"`
	Cited []bb.EntryID   `json:"cited,omitempty"` // the chunks that its citations lead to
	Shown []bb.Placement `json:"shown,omitempty"` // the chunks in its calls' views
	Room  int            `json:"room,omitempty"`  // the tokens that its calls had for them

	outage string // how the provider failed, if that is why there is no text
	reused bool   // it was in the file before this evaluation
}

// A subject says what a record is about, for whoever reads the file.
type subject struct {
	Way      string `json:"way"`
	Team     string `json:"team,omitempty"` // whose own reply it is
	Question string `json:"question"`
}

// A record is one line of a journal's file.
type record struct {
	Digest string `json:"digest"` // of all that the reply depends on
	subject
	reply
}

// recordStart is how every line begins.
const recordStart = `{"digest":"`

// A journal remembers replies, so that nothing is asked twice. If it has a file, they
// outlast the process.
type journal struct {
	file   *os.File
	asking singleflight.Group

	mu      sync.Mutex
	replies map[string]reply // by digest
}

// openJournal reads or creates the file at path. With no path, the journal is in memory.
func openJournal(path string) (_ *journal, err error) {
	j := &journal{replies: map[string]reply{}}
	if path == "" {
		return j, nil
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, bb.ErrInvalid.With("cannot keep the answers: %v", err)
	}
	if err := j.load(); err != nil {
		return nil, errors.Join(err, j.close())
	}
	return j, nil
}

// load drops a last line that a kill left unfinished. It changes no file that is not a journal.
func (j *journal) load() error {
	text, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	number, offset := 0, 0
	for line := range bytes.Lines(text) {
		number++
		ours := bytes.HasPrefix(line, []byte(recordStart)) || bytes.HasPrefix([]byte(recordStart), line)
		if ours && !bytes.HasSuffix(line, []byte("\n")) {
			return os.Truncate(j.file.Name(), int64(offset))
		}
		var r record
		if json.Unmarshal(line, &r) != nil || r.Digest == "" {
			return bb.ErrInvalid.With("%s:%d is not an answer that eval wrote; remove the line, or give --resume another file", j.file.Name(), number)
		}
		r.reused = true
		j.replies[r.Digest] = r.reply
		offset += len(line)
	}
	return nil
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}

// once returns the reply with this digest, and calls ask only if there is none yet. An outage
// is not kept, so the next evaluation asks again.
func (j *journal) once(digest string, about subject, ask func() (reply, error)) (reply, error) {
	r, err, _ := j.asking.Do(digest, func() (any, error) {
		j.mu.Lock()
		r, known := j.replies[digest]
		j.mu.Unlock()
		if known {
			return r, nil
		}
		r, err := ask()
		if err != nil || r.outage != "" {
			return r, err
		}
		return r, j.add(record{digest, about, r})
	})
	return r.(reply), err
}

func (j *journal) add(r record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.replies[r.Digest] = r.reply
	if j.file == nil {
		return nil
	}
	line, err := plainjson.Marshal(r)
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	if err = errors.Join(err, j.file.Sync()); err != nil {
		return fmt.Errorf("keep the answer: %w", err)
	}
	return nil
}

// digest identifies some values by their JSON.
func digest(values ...any) string {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(values); err != nil {
		panic(err) // they are strings, numbers and entries that a board has taken
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
