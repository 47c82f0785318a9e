package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	beatEvery = 250 * time.Millisecond
	pollEvery = 100 * time.Millisecond
	// silence is how long a leader may go unheard. A longer one delays failover; a
	// shorter one deposes leaders that merely stall.
	silence    = 2 * time.Second
	joinWithin = 30 * time.Second
	// goneAfter is how many polls must miss the stream before it counts as gone. NATS
	// describes a stream that is being made, yet tells its readers that there is none.
	goneAfter = 50
)

// Options are all required.
type Options struct {
	Conn     *nats.Conn
	Store    *store.Store
	Dir      string // of the store
	Replicas int
	Logger   *zap.Logger
}

// A Replica is one coordinator's part in a cluster.
type Replica struct {
	Options
	name   string // no other process has it, now or later
	stream *stream
	misses int // of the stream, since it was last there
}

// A refusal is an error that trying again cannot mend.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func refused(err error) bool { return errors.As(err, new(refusal)) }

// Join finds or makes the space's log, and checks that the file belongs with it.
// A file that does not is left untouched. It waits for NATS while ctx lasts.
func Join(ctx context.Context, o Options) (*Replica, error) {
	stream, err := newStream(o.Conn, o.Store.Space())
	if err != nil {
		return nil, err
	}
	// A leader that was killed may have left one, with entries that have been erased since.
	if err := os.Remove(filepath.Join(o.Dir, spoolFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	host, _ := os.Hostname() // only for people
	r := &Replica{Options: o, stream: stream, name: fmt.Sprintf("%.64s/%d/%s", host, os.Getpid(), rand.Text()[:8])}
	for began, told := time.Now(), false; ; time.Sleep(pollEvery) {
		switch err := r.join(ctx); {
		case err == nil:
			return r, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case refused(err), errors.Is(err, errAhead) && time.Since(began) > joinWithin:
			return nil, err
		case time.Since(began) > joinWithin:
			return nil, fmt.Errorf("stream %s was not ready within %s; making it takes %d clustered NATS nodes that are up, and using it most of them: %w",
				stream.name, joinWithin, o.Replicas, err)
		case !told && time.Since(began) > silence:
			told = true
			r.Logger.Info("waiting for the NATS cluster", zap.Error(err))
		}
	}
}

func (r *Replica) join(ctx context.Context) error {
	f, err := r.file()
	if err != nil {
		return err
	}
	taken := wire.Taken(r.Conn, r.Store.Space()) // first: a leader that answers has made the stream by then
	if err = r.stream.find(ctx); errors.Is(err, jetstream.ErrStreamNotFound) {
		switch {
		case f.Position > 0:
			return r.miss()
		case taken:
			return refuse("a coordinator without replicas already serves space %s; stop it, or pick another space", r.Store.Space())
		}
		err = r.stream.create(ctx, r.Replicas)
	}
	if err != nil {
		return err
	}
	r.misses = 0
	if n := r.stream.handle.CachedInfo().Config.Replicas; n < r.Replicas {
		return refuse("stream %s has %d replicas, not %d; raise them with: nats stream edit %[1]s --replicas %[3]d", r.stream.name, n, r.Replicas)
	}
	if _, _, err := r.look(ctx); err != nil || !f.blank {
		return err
	}
	return r.mark(store.Place{}) // from now on no command opens it alone
}

// Run stands by and leads in turn, until ctx ends or the file turns out not to
// belong with the log. It calls serve as each term begins, and stop as it ends.
func (r *Replica) Run(ctx context.Context, serve func(*Term) (stop func(), err error)) error {
	for {
		term, err := r.standBy(ctx)
		if ctx.Err() != nil && term == nil {
			return nil
		} else if err != nil {
			return err
		}
		if err := r.lead(ctx, term, serve); ctx.Err() == nil {
			r.Logger.Warn("stepped down", zap.Uint64("epoch", term.latest().Epoch), zap.Error(err))
		}
	}
}

// A file is what the store holds.
type file struct {
	store.Place
	term     string // that wrote the position, if that is known
	blank    bool   // it has nothing to lose, so any history may fill it
	erasures uint64
}

// seed reports whether the file is a board that no log has yet.
func (f file) seed() bool { return !f.blank && f.Position == 0 }

func (r *Replica) file() (f file, err error) {
	err = r.Store.Read(func(tx *store.Tx) error {
		f.Place, _ = tx.Place()
		f.History, f.term, _ = strings.Cut(f.History, "/") // see filePlace
		f.erasures = tx.Erasures()
		f.blank = f.Position == 0 && tx.Blank()
		return nil
	})
	return f, err
}

func (r *Replica) mark(place store.Place) error { return r.Store.Apply(place, strings.NewReader("")) }

// look returns the log's head and the file, if they belong together.
func (r *Replica) look(ctx context.Context) (head record, f file, err error) {
	if f, err = r.file(); err == nil {
		head, err = r.stream.head(ctx)
	}
	if err == nil {
		r.misses = 0
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = r.miss()
	case err != nil, f.blank, f.seed() && head.Position == 0:
	case f.History != head.History && f.seed():
		err = refuse("%s holds a board of its own, and space %s already has another in stream %s. Boards are never merged: "+
			"join with an empty folder, or delete the stream to start it from this board", r.Dir, r.Store.Space(), r.stream.name)
	case f.History != head.History:
		err = r.lost("was made anew")
	default:
		err = r.checkHeld(ctx, f, head)
	}
	return head, f, err
}

// miss counts an answer that there is no such stream.
func (r *Replica) miss() error {
	if r.misses++; r.misses < goneAfter {
		return fmt.Errorf("NATS finds no stream %s", r.stream.name)
	}
	return r.lost("is gone")
}

func (r *Replica) lost(how string) error {
	return refuse("%s is a replica of stream %s, which %s. Check --server. %s", r.Dir, r.stream.name, how, waysOn)
}

// waysOn is the advice for a file that has what the stream has not.
const waysOn = "To go on from this file, stop every coordinator, delete any such stream, " +
	"restore the last leader's file into a new folder (coordinator restore), and serve that beside empty ones. " +
	"To join the stream as it is, use an empty folder"
