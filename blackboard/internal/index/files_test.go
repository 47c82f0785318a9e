package index

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// A library is a real board file with a cache of its indexes, and a source of random things to do to it.
type library struct {
	*rand.Rand
	t      *testing.T
	dir    string
	file   *store.Store
	cache  *Cache
	now    time.Time
	last   bb.EntryID
	pruned int // entries
}

var seeds = flag.Uint64("seeds", 4, "how many random histories a stored index is checked against")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newLibrary has a stored index of 400 entries on board b.
func newLibrary(t *testing.T, seed uint64) *library {
	l := &library{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, dir: t.TempDir(), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	l.open()
	t.Cleanup(func() { _ = l.file.Close() })
	l.post(400)
	l.reopen()
	return l
}

func (l *library) open() {
	var err error
	l.cache = &Cache{Dir: l.dir}
	l.file, err = store.Open(filepath.Join(l.dir, "board.db"), "", l.cache.Committed)
	must(l.t, err)
	l.cache.Keep(l.t.Context(), l.file, false, nil)
}

func (l *library) flush() { must(l.t, l.cache.Flush(l.t.Context(), l.file)) }

// kill closes the file and stores no index.
func (l *library) kill(meanwhile func()) {
	must(l.t, l.file.Close())
	meanwhile()
	l.open()
}

func (l *library) reopen() { l.flush(); l.kill(func() {}) }

// step ignores a refusal, as of an entry that is gone.
func (l *library) step(fn func(schedule.Step) error) {
	err := l.file.Write(func(tx *store.Tx) error {
		err := fn(schedule.Step{Tx: tx, Now: l.now, Term: time.Minute})
		newest, _ := store.First(tx.EntriesReverse("", 0, 0))
		l.last = newest.ID
		return err
	})
	if !errors.Is(err, bb.ErrNotFound) && !errors.Is(err, bb.ErrInvalid) && !errors.Is(err, bb.ErrConflict) {
		must(l.t, err)
	}
}

func pick[T any](l *library, from ...T) T { return from[l.IntN(len(from))] }

func (l *library) words(n int) string {
	words := make([]string, 1+l.IntN(n))
	for i := range words {
		words[i] = pick(l, "the", "ferry", "harbour", "storm", "Orlov", "parseConfig", "작업을", "Verträge", fmt.Sprint("Name", l.IntN(200)))
	}
	return strings.Join(words, " ")
}

func (l *library) id() bb.EntryID { return 1 + bb.EntryID(l.Uint64N(uint64(l.last)+1)) }

func (l *library) scope() string { return pick(l, "", "", "ana", "ben") }

func (l *library) entry() bb.Entry {
	return bb.Entry{
		Board: "b", Kind: pick(l, "note", "note", "fact"), Scope: l.scope(), VisibleTo: pick(l, nil, nil, nil, []string{"clerk"}, []string{"boss"}),
		Text: l.words(12), Title: l.words(2), Source: pick(l, "", "a.md", "Orlov.txt"), Line: l.IntN(50),
		Key: pick(l, "", "", fmt.Sprint("key", l.IntN(40))), Tags: pick(l, nil, nil, nil, []string{access.TagUnshared}),
	}
}

func (l *library) post(n int) {
	l.step(func(s schedule.Step) error {
		for range n {
			e := l.entry()
			if cited, _ := s.Tx.Entry(l.id()); cited.Current() && cited.ID != 0 && cited.Run == 0 && l.IntN(4) == 0 {
				e.Cites = []bb.EntryID{cited.ID}
			}
			if _, err := s.Post(bb.Write{Entry: e}); err != nil {
				return err
			}
		}
		return nil
	})
}

// move imports one file again, with its passages on other lines.
func (l *library) move() {
	batch := protocol.FileImport{Import: bb.Import{Board: "b"}}
	for i, line := range l.Perm(20) {
		batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindPassage, Source: "c.md", Key: fmt.Sprint("c.md#", i), Line: line + 1, Text: fmt.Sprint("storm Name", i)})
	}
	l.step(func(s schedule.Step) error { _, err := s.ImportFiles(batch); return err })
}

var clerks = bb.Rules{Team: "team", Result: "note", Roles: []bb.Role{{Name: "clerk", When: []string{"goal"}, Writes: "note"}}}

// run starts a run or a rerun, and may finish it.
func (l *library) run() {
	l.step(func(s schedule.Step) (err error) {
		var id bb.EntryID
		if earlier, found := store.First(s.Tx.RunsBefore("b", l.scope(), l.last+1)); found && l.IntN(2) == 0 {
			id, err = s.StartRerun(protocol.Rerun{Run: earlier.ID, Rules: clerks})
		} else {
			id, err = s.Start(clerks, bb.Entry{Board: "b", Scope: l.scope(), Kind: "goal", Text: l.words(8)})
		}
		if err != nil || l.IntN(4) == 0 {
			return err
		}
		task, _ := s.Lease(bb.Agent{Team: "team", Roles: []string{"clerk"}}, id)
		return s.Finish(protocol.Fence{Task: task.ID, Token: task.Token}, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Kind: "note", Text: l.words(8)}}}})
	})
}

func (l *library) vector() []float32 { return []float32{l.Float32(), l.Float32() - 0.5, l.Float32()} }

func (l *library) embed() {
	l.step(func(s schedule.Step) error {
		for range 100 {
			id := l.id()
			if _, known := s.Tx.Vector("m", id); !known && s.Tx.EntryBytes(id) > 0 {
				s.Tx.PutVector("m", protocol.Embedding{Entry: id, Vector: l.vector()})
			}
		}
		return nil
	})
}

func (l *library) prune() {
	l.now = l.now.Add(48 * time.Hour)
	pruned, err := l.file.Prune(l.t.Context(), bb.Pruning{OlderThan: time.Hour}, l.now)
	must(l.t, err)
	l.pruned += pruned.Entries
}

// eraseRecords leaves the files as a kill just after its commit would.
func (l *library) eraseRecords() {
	l.step(func(s schedule.Step) error {
		plan, err := provenance.NewErasure(s.Tx, bb.Erasure{Entries: []bb.EntryID{1 + l.id()%l.last}})
		if err == nil {
			s.Erase(plan)
		}
		return err
	})
}

func (l *library) erase() {
	l.eraseRecords()
	must(l.t, l.cache.RemoveFiles())
	var erasures uint64
	must(l.t, l.file.Read(func(tx *store.Tx) error { erasures = tx.Erasures(); return nil }))
	must(l.t, l.file.Rewrite(erasures))
}

// check compares random searches with those of an index that is built now, in memory. Those outside any run are
// also compared with an index of just what the reader sees. It returns the number of hits.
func (l *library) check(searches int) (found int) {
	l.t.Helper()
	var fresh Cache
	for range searches {
		q := search.Query{Text: l.words(4), Limit: pick(l, 0, 10), Literal: l.IntN(4) == 0, Vector: l.vector(), Seeds: []uint64{uint64(l.id())}}
		reader := pick(l, nil, &bb.Reader{Scope: l.scope(), Role: "clerk"}, &bb.Reader{Scope: l.scope(), Run: l.last - bb.EntryID(l.IntN(2))})
		kinds, model, scope := pick(l, nil, nil, []string{"note", "goal"}), pick(l, "", "", "m"), l.scope()
		ask := func(c *Cache) (answer string) {
			must(l.t, c.Read(l.file, []string{"b"}, model, func(tx *store.Tx, set Set) error {
				hits, unembedded := set.Search(tx, reader, kinds, q)
				if c == &fresh && model == "" && (reader == nil || reader.Run == 0) {
					if want := search.Search(seen(tx, reader, kinds), q); !slices.Equal(hits, want) {
						return fmt.Errorf("%+v as %+v\n got %v\nwant %v", q, reader, hits, want)
					}
				}
				answer, found = fmt.Sprint(hits, unembedded, set.Posts("b", scope, 5)), found+len(hits)
				return nil
			}))
			must(l.t, c.Read(l.file, []string{"b"}, PostsOnly, func(_ *store.Tx, set Set) error {
				if posts := fmt.Sprint(set.Posts("b", scope, 5)); !strings.HasSuffix(answer, posts) {
					return fmt.Errorf("the index of posts alone has %s, and the whole %s", posts, answer)
				}
				return nil
			}))
			return answer
		}
		if got, want := ask(l.cache), ask(&fresh); got != want {
			l.t.Fatalf("%+v as %+v\n got %v\nwant %v", q, reader, got, want)
		}
	}
	return found
}

func seen(tx *store.Tx, reader *bb.Reader, kinds []string) search.Selection {
	var docs []search.Doc
	replaced := provenance.Replaced(tx)
	for e := range tx.Entries("b", 0, 0) {
		if e.Current() && !replaced(e) && (reader == nil || access.Sees(*reader, e)) && (slices.Contains(kinds, e.Kind) || kinds == nil && !e.System) {
			docs = append(docs, protocol.SearchDoc(e))
		}
	}
	var x search.Index
	x.Add(docs...)
	return x.All()
}

// read returns how many entries the cache has had to read for board b.
func (l *library) read() int64 { return l.cache.indexes[indexKey{board: "b"}].unsaved.Load() }

func (l *library) files() (paths []string) {
	_ = filepath.WalkDir(filepath.Join(l.dir, folderName), func(path string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// wantStored requires that a new process finds the right hits without reading an entry.
func (l *library) wantStored() {
	l.t.Helper()
	l.reopen()
	if found := l.check(3); found == 0 || l.read() != 0 {
		l.t.Fatalf("%d hits, after reading %d entries", found, l.read())
	}
}

func TestAStoredIndexFindsWhatANewOneDoes(t *testing.T) {
	pruned := 0
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			l, found := newLibrary(t, seed), 0
			for range 30 {
				for range 1 + l.IntN(4) {
					pick(l,
						func() { l.post(pick(l, 1, 1, 10, 10, 10, 150)) }, func() { l.step(func(s schedule.Step) error { return s.Retract(l.id()) }) },
						l.move, l.run, l.run, l.run, l.embed, l.flush, l.reopen, func() { l.kill(func() {}) }, pick(l, l.prune, l.prune, l.erase, l.move),
					)()
				}
				found += l.check(3)
			}
			if pruned += l.pruned; found < 1000 {
				t.Errorf("only %d hits were compared", found)
			}
		})
	}
	if pruned == 0 {
		t.Error("nothing was pruned")
	}
}

func TestSmallChangesLeaveMostFilesAlone(t *testing.T) {
	l := newLibrary(t, 1)
	l.wantStored()
	before := l.files()
	l.post(10)
	if l.reopen(); !slices.Equal(l.files(), before) {
		t.Errorf("ten posts changed the files from %v to %v", before, l.files())
	}
	for l.pruned == 0 && l.last < 500 {
		l.run()
		l.prune()
	}
	l.wantStored()
	for _, path := range before {
		info, err := os.Stat(path)
		if kept := err == nil; kept != (filepath.Ext(path) == ".segment") {
			t.Errorf("after a prune, %s: %v", path, err)
		} else if kept && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
}

func TestDamageCostsOnlyTime(t *testing.T) {
	l := newLibrary(t, 2)
	for i := range 16 {
		path := pick(l, l.files()...)
		data, err := os.ReadFile(path)
		must(t, err)
		if i%2 == 0 { // it has been opened, and hardly read
			must(t, l.cache.Read(l.file, []string{"b"}, "", func(*store.Tx, Set) error { return nil }))
		}
		switch at := l.IntN(len(data)); i / 2 % 4 {
		case 0:
			err = os.Remove(path)
		case 1:
			err = os.Truncate(path, int64(at))
		case 2:
			err = os.WriteFile(path, append(data[:at], make([]byte, len(data)-at)...), 0o600)
		case 3:
			data[at] ^= 1 << l.IntN(8)
			err = os.WriteFile(path, data, 0o600)
		}
		must(t, err)
		l.check(8)
		l.reopen()
		l.check(8) // damage to a part that was in memory shows only now
		l.wantStored()
	}
}

func TestAnIndexOfAnotherHistoryIsNotUsed(t *testing.T) {
	l := newLibrary(t, 3)
	path := filepath.Join(l.dir, "board.db")
	older, err := os.ReadFile(path)
	must(t, err)
	// Both histories end in the same entry, with the same number and time.
	write := func(text string) {
		l.step(func(s schedule.Step) (err error) {
			for _, text := range append(slices.Repeat([]string{text}, minStored), "the end") {
				_, err = s.Post(bb.Write{Entry: bb.Entry{Board: "b", Kind: "note", Text: text}})
			}
			return err
		})
	}
	write("ferry harbour Orlov")
	l.wantStored()
	l.kill(func() { must(t, os.WriteFile(path, older, 0o600)) })
	write("storm parseConfig")
	l.kill(func() {})
	l.check(10)
	l.wantStored()
}

func TestAnIndexOfAnotherVersionIsNotUsed(t *testing.T) {
	for _, edit := range []func(*manifest){func(m *manifest) { m.Version++ }, func(m *manifest) { m.Index.Format += "0" }} {
		l := newLibrary(t, 4)
		must(t, l.file.Write(func(tx *store.Tx) error {
			stamp, m, _ := l.cache.stored(tx, "b")
			edit(&m)
			data, _ := json.Marshal(m)
			stamp.Manifest = hashOf(data)
			tx.PutIndexStamp(stamp)
			return os.WriteFile(filepath.Join(l.cache.folderOf("b"), manifestFile(stamp)), data, 0o600)
		}))
		if l.check(1); l.read() == 0 {
			t.Error("the index was used")
		}
		l.wantStored()
	}
}

func TestTheVersionRisesWithTheBytes(t *testing.T) {
	x := newIndex(indexKey{board: "b"})
	x.addAll(slices.Values([]bb.Entry{
		{ID: 1, Kind: "note", Scope: "ana", VisibleTo: []string{"clerk"}, Author: "Ana Orlov", Time: time.Unix(1e9, 0).UTC(), Tags: []string{"urgent"},
			Text: "She bought the ferries from Raoul Walsh; see store.parseConfig and max_retry in v1.5?", Data: []byte(`{"price":100}`)},
		{ID: 2, Kind: bb.KindPassage, Run: 1, Cites: []bb.EntryID{1}, Source: "docs/NDA-Street.md", Title: "Billing > Refunds", Line: 3, Order: 4,
			Text: "Die Arbeitsverträge sind mit der Kündigung beendet"},
		{ID: 3, Kind: bb.KindEpisode, System: true, Title: "Tx.ID, Tx.Size", Text: "공동작업을 预算是多少 スケジュール สินค้า книгами والكتاب लड़कियों"},
	}))
	dir := t.TempDir()
	m, err := x.docs.Snapshot()(dir)
	must(t, err)
	data, err := os.ReadFile(filepath.Join(dir, m.Files()[0]))
	must(t, err)
	layout, _ := json.Marshal(m.Segments)
	got := fmt.Sprintf("%d %.8x", version, sha256.Sum256(append(data, bytes.ReplaceAll(layout, []byte(m.Files()[0]), nil)...)))
	if want := "1 4ca77a32d76a0b3b"; got != want {
		t.Errorf("entries are indexed in another way, as %q and not %q. Raise version here or in package search, and then update this test", got, want)
	}
}

func TestAFolderThatTakesNoFilesFailsNoSearch(t *testing.T) {
	l := newLibrary(t, 5)
	must(t, os.RemoveAll(filepath.Join(l.dir, folderName)))
	must(t, os.WriteFile(filepath.Join(l.dir, folderName), nil, 0o600))
	l.check(3)
	if err := l.cache.Flush(t.Context(), l.file); err == nil {
		t.Error("the failure was not reported")
	}
	l.check(3)
}

func TestWhatAKillLeftIsRemoved(t *testing.T) {
	l := newLibrary(t, 6)
	before := l.files()
	must(t, os.WriteFile(filepath.Join(l.cache.folderOf("b"), "half.segment"), []byte("x"), 0o600))
	l.check(1)
	if l.flush(); !slices.Equal(l.files(), before) {
		t.Errorf("after a search, the files are %v", l.files())
	}
	must(t, os.MkdirAll(l.cache.folderOf("gone"), 0o700))
	must(t, os.WriteFile(filepath.Join(l.cache.folderOf("gone"), "half.segment"), []byte("x"), 0o600))
	l.cache.Keep(t.Context(), l.file, true, nil)
	if l.flush(); !slices.Equal(l.files(), before) {
		t.Errorf("after a permanent coordinator, the files are %v", l.files())
	}
}

func TestAnErasureReachesAnIndexThatIsBeingStored(t *testing.T) {
	l := newLibrary(t, 7)
	l.check(1)
	x := l.cache.indexes[indexKey{board: "b"}]
	of, write := x.state, x.docs.Snapshot()

	removed := make(chan error)
	must(t, l.cache.save(l.file, "b", of, func(dir string) (search.Manifest, error) {
		l.eraseRecords()
		go func() { removed <- l.cache.RemoveFiles() }()
		return write(dir)
	}))
	if must(t, <-removed); l.files() != nil {
		t.Errorf("an erasure during the write left %v", l.files())
	}
	if must(t, l.cache.save(l.file, "b", of, write)); l.files() != nil {
		t.Errorf("an erasure before the write left %v", l.files())
	}
	l.check(3)
}

func TestABuildThatIsStoppedIsNotStored(t *testing.T) {
	l := newLibrary(t, 8)
	l.post(minStored)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	before := l.files()
	if must(t, l.cache.update(stopped, l.file, "b", activity{wanted: true})); !slices.Equal(l.files(), before) {
		t.Errorf("the files changed to %v", l.files())
	}
	l.check(3)
}
