package origin

import (
	"cmp"
	"context"
	"iter"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
)

// StateAdded is the state of a stale row for a file, row or passage that the run's items lack.
const StateAdded = "added"

// DocsOptions are those with which the run's --docs are read.
func (o Origin) DocsOptions() (options documents.Options, err error) {
	if options.Encoding, err = o.ParsedEncoding(); err == nil {
		options.Board, err = documents.BoardFor(o.Docs)
	}
	return options, err
}

// ParsedEncoding is the run's --encoding.
func (o Origin) ParsedEncoding() (e documents.Encoding, err error) {
	if o.Encoding != "" {
		err = e.Set(o.Encoding)
	}
	return e, err
}

// UnreadDocs returns the files of the run's --docs that have changed since their board last read them.
func (o Origin) UnreadDocs(ctx context.Context, board *bb.Client) ([]string, error) {
	if o.Docs == "" {
		return nil, nil
	}
	options, err := o.DocsOptions()
	if err != nil {
		return nil, err
	}
	return documents.Unsynced(ctx, board, options, o.Docs)
}

// StaleItems returns a row for each difference between the items of an ended run and the files of its --each.
// Each run has its own copy of those, so no edit ever replaces them on the board.
func (o Origin) StaleItems(ctx context.Context, board *bb.Client, run bb.Run) (rows []bb.Stale, _ error) {
	if o.Each == nil || !run.Delivered() {
		return nil, nil
	}
	encoding, err := o.ParsedEncoding()
	if err != nil {
		return nil, err
	}
	items, err := documents.FindItemsFrom(ctx, o.Dir, nil, encoding, o.Each...)
	if err != nil || items.Stamp == o.Stamp {
		return nil, err
	}
	edits, err := items.EditsSince(ctx, board, run)
	for _, edit := range edits {
		e, state := edit.Old, bb.EntryReplaced
		switch {
		case edit.Old.ID == 0:
			e, state = edit.New, StateAdded
		case edit.New.Source == "":
			state = bb.EntryRetracted
		}
		rows = append(rows, bb.Stale{
			Run: run.ID, Board: run.Board, Team: run.Team, Result: run.Result, State: state,
			Passage: e.ID, Kind: cmp.Or(e.Kind, bb.KindItem), Source: e.Source, Place: e.Place(),
			Old: edit.Old.Content(), Title: edit.Old.Title, New: edit.New.Content(), NewTitle: edit.New.Title,
		})
	}
	return rows, err
}

// Changes say how the files that a run was started from differ from what it read.
type Changes struct {
	Run        bb.EntryID `json:"run"`
	Stale      []bb.Stale `json:"stale,omitempty"`       // by the files of its --each
	UnreadDocs []string   `json:"unread_docs,omitempty"` // see [Origin.UnreadDocs]
	Problem    string     `json:"problem,omitempty"`     // why its files cannot be compared
}

// Changes lists those of the filter's runs whose files have changed or cannot be read. It passes over a run that
// has not delivered, or that a rerun has replaced.
func (r Record) Changes(ctx context.Context, board *bb.Client, f bb.Filter) iter.Seq2[Changes, error] {
	f.Limit = 0 // it would count the runs that are passed over
	return func(yield func(Changes, error) bool) {
		if len(r) == 0 {
			return
		}
		unread := map[string][]string{} // by folder, which many runs may share
		for run, err := range board.Runs(ctx, f) {
			if err != nil {
				yield(Changes{}, err)
				return
			}
			if !run.Delivered() || run.ReplacedBy != 0 {
				continue
			}
			o, c := r.Of(run), Changes{Run: run.ID}
			var known bool
			if c.UnreadDocs, known = unread[o.Docs]; !known {
				c.UnreadDocs, err = o.UnreadDocs(ctx, board)
			}
			if err == nil {
				unread[o.Docs] = c.UnreadDocs
				c.Stale, err = o.StaleItems(ctx, board, run)
			}
			if err != nil {
				c.Problem = err.Error()
			}
			if (err != nil || len(c.Stale)+len(c.UnreadDocs) > 0) && !yield(c, ctx.Err()) {
				return
			}
		}
	}
}
