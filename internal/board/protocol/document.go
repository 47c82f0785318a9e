package protocol

import (
	"context"
	"iter"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Document records which keys hold one imported file, in one scope. With no Digest, the
// record is removed.
type Document struct {
	Name   string   `json:"name"`
	Path   string   `json:"path,omitempty"` // where the file was, which tells it from others of its name
	Digest string   `json:"digest,omitempty"`
	Stat   string   `json:"stat,omitempty"` // shows that the file still has that digest, without reading it
	Keys   []string `json:"keys,omitempty"`
}

// A DocumentWrite replaces the record of a file. Entries under keys that it listed before,
// and no longer lists, are retracted.
type DocumentWrite struct {
	Document
	Scope string `json:"scope,omitempty"`

	// Keep has those keys stay listed instead. With no Digest, the record then keeps its own, its Path, and its Stat unless one is given.
	Keep bool     `json:"keep,omitempty"`
	Drop []string `json:"drop,omitempty"` // retracted even so, if they were listed or are derived

	// IfPath, if set, fails the batch with ErrConflict unless the record has that Path or the new one.
	IfPath *string `json:"if_path,omitempty"`
}

// IsDerivedKey reports whether a key was made of its file's name. Any other came with a line of
// JSON Lines, and another file may hold it too.
func IsDerivedKey(key, file string) bool { return strings.HasPrefix(key, file+"#") }

// A FileImport is a batch of entries that were read from files, and then the records of files.
//
// Unlike in a [bb.Import], an entry that differs from its key's only in its position is moved,
// and one whose text a person has retracted is not written again. One that comes as Retracted is
// stored so, and counts as retracted by a person from then on.
type FileImport struct {
	bb.Import
	Documents []DocumentWrite `json:"documents,omitempty"`
}

// FilesImported counts what a [FileImport] did.
type FilesImported struct {
	bb.Imported
	Moved    int `json:"moved,omitempty"`    // those of Unchanged that are at other lines now
	Withheld int `json:"withheld,omitempty"` // not written, because a person had retracted them
}

// ImportFiles writes a batch, whole or not at all.
func (c Client) ImportFiles(ctx context.Context, batch FileImport) (FilesImported, error) {
	return wire.Ask[FilesImported](ctx, c.link(), wire.ImportFiles, batch)
}

// Documents returns the records of the files imported to a board and scope, without their keys.
// A board that does not exist yet has none.
func (c Client) Documents(ctx context.Context, board, scope string) ([]Document, error) {
	return wire.Ask[[]Document](ctx, c.link(), wire.Documents, wire.With(board, scope))
}

// A PassageQuery asks for the latest entry under each key that starts with "<Name>#".
type PassageQuery struct {
	Board string `json:"board"`
	Scope string `json:"scope,omitempty"`
	Name  string `json:"name"`
	After string `json:"after,omitempty"` // the last key of the page before
	// OwnKeys asks instead for those under the keys that the file's lines brought with them.
	OwnKeys bool `json:"own_keys,omitempty"`
}

// A Passage is an answer to a [PassageQuery].
type Passage struct {
	bb.Entry
	Listed bool `json:"listed,omitempty"` // it is retracted, and yet the file's record has its key
}

// Passages yields the answers to q, in the order of their keys.
func (c Client) Passages(ctx context.Context, q PassageQuery) iter.Seq2[Passage, error] {
	return func(yield func(Passage, error) bool) {
		for more := true; more; {
			page, err := wire.Ask[wire.Page[Passage]](ctx, c.link(), wire.Passages, q)
			if err != nil {
				yield(Passage{}, err)
				return
			}
			for _, p := range page.Items {
				if q.After = p.Key; !yield(p, nil) {
					return
				}
			}
			more = page.More
		}
	}
}
