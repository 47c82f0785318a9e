package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A record is JSON, unless its first byte is binaryTag. Every step reads and writes entries, boards, tasks, runs, calls,
// changes and tallies several times, in the one writer, so those are written as their fields in a fixed order,
// without names. The order is part of the file's format: another field needs another tag, and a new format.
const binaryTag = 1

var errEncoding = errors.New("its fields do not add up to its length")

func encode(record any) ([]byte, error) {
	c := coder{data: append(make([]byte, 0, 192), binaryTag)}
	switch r := record.(type) {
	case bb.Entry:
		c.data = slices.Grow(c.data, cap(c.data)+len(r.Text)+len(r.Data))
		if len(r.Data) > 0 { // as it would be within JSON
			var compact bytes.Buffer
			if err := json.Compact(&compact, r.Data); err != nil {
				return nil, err
			}
			r.Data = compact.Bytes()
		}
		c.entry(&r)
	case bb.Board:
		c.board(&r)
	case bb.Task:
		c.task(&r)
	case bb.Run:
		c.run(&r)
	case bb.Call:
		c.call(&r)
	case bb.Change:
		c.change(&r)
	case Tally:
		c.tally(&r)
	default:
		return plainjson.Marshal(record)
	}
	return c.data, nil
}

func decode(data []byte, into any) error {
	if len(data) == 0 || data[0] != binaryTag {
		return plainjson.Unmarshal(data, into)
	}
	c := coder{decoding: true, data: data[1:]}
	switch r := into.(type) {
	case *bb.Entry:
		c.entry(r)
	case *bb.Board:
		c.board(r)
	case *bb.Task:
		c.task(r)
	case *bb.Run:
		c.run(r)
	case *bb.Call:
		c.call(r)
	case *bb.Change:
		c.change(r)
	case *Tally:
		c.tally(r)
	}
	if c.short || len(c.data) > 0 {
		return errEncoding
	}
	return nil
}

// A coder encodes or decodes, so that one list of a record's fields serves for both.
type coder struct {
	decoding bool
	data     []byte // what has been written, or is left to read
	text     string // all that was left to read at the first string; the record's strings are slices of it
	short    bool   // the data ended too soon
}

func (c *coder) entry(e *bb.Entry) {
	large(c, &e.Text)
	large(c, &e.Data)
	numbers(c, &e.ID, &e.Parent, &e.Run, &e.Corrects, &e.ReplacedBy)
	numbers(c, &e.Task)
	numbers(c, &e.Line, &e.EndLine, &e.Order, &e.Version)
	numbers(c, &e.Seq, &e.Ended)
	idList(c, &e.Cites)
	idList(c, &e.Covers)
	c.strings(&e.Board, &e.Kind, &e.Author, &e.Title, &e.Source, &e.Part, &e.Unit, &e.Key, &e.Scope)
	c.stringList(&e.Tags)
	c.stringList(&e.VisibleTo)
	c.zonedTime(&e.Time)
	hasConfidence := e.Confidence != nil
	if c.flags(&e.Pinned, &e.System, &e.Retracted, &e.Removed, &hasConfidence); hasConfidence {
		if c.decoding {
			e.Confidence = new(float64)
		}
		c.float(e.Confidence)
	}
}

func (c *coder) board(b *bb.Board) {
	numbers(c, &b.Entries, &b.Runs)
	numbers(c, &b.Since)
	c.strings(&b.Name, &b.Team, &b.Rules)
	c.flags(&b.RequireScope)
	c.times(&b.Updated)
}

func (c *coder) task(t *bb.Task) {
	numbers(c, &t.ID)
	numbers(c, &t.Run, &t.Entry, &t.Action)
	numbers(c, &t.Depth, &t.WaitsFor, &t.Attempts)
	numbers(c, &t.Token)
	c.strings(&t.Board, &t.Team, &t.Role, (*string)(&t.State), &t.Reason, &t.Delay, &t.Pending, &t.Agent, &t.File)
	c.flags(&t.Dismissed, &t.Quotable)
	c.times(&t.Deadline, &t.Due, &t.Started, &t.Finished)
	idList(c, &t.Outputs)
	idList(c, &t.Holds)
	for i := range sized(c, &t.PastAsks) {
		ask := &t.PastAsks[i]
		numbers(c, &ask.Token)
		numbers(c, &ask.Call)
		c.strings(&ask.End, &ask.By)
	}
	var names []string
	if len(t.Redo) > 0 {
		names = slices.Sorted(maps.Keys(t.Redo))
	}
	if sized(c, &names) > 0 && c.decoding {
		t.Redo = map[string]bb.EntryID{}
	}
	for _, name := range names {
		id := t.Redo[name]
		c.strings(&name)
		if numbers(c, &id); c.decoding {
			t.Redo[name] = id
		}
	}
}

func (c *coder) run(r *bb.Run) {
	numbers(c, &r.ID, &r.Result, &r.Behind, &r.RerunOf, &r.LastRerun, &r.ReplacedBy)
	numbers(c, &r.Tasks, &r.Open, &r.Leased, &r.Delayed, &r.Gathering, &r.Waiting, &r.Queued, &r.Failed, &r.Escalated, &r.Actions, &r.Kept)
	numbers(c, &r.Worked)
	c.strings(&r.Board, &r.Scope, &r.Team, &r.Rules, (*string)(&r.State), &r.Reason)
	c.flags(&r.LacksAgent, &r.Serial, &r.HandedOver, &r.OnHold, &r.Rested, &r.Fresh)
	c.times(&r.Date, &r.Started, &r.Updated)
	c.usages(&r.Usage, &r.Reserved, &r.Saved)
	idList(c, &r.Unwoken)
	idList(c, &r.Dropped)
	idList(c, &r.Replaces)
}

func (c *coder) call(call *bb.Call) {
	numbers(c, &call.ID, &call.Reuses)
	numbers(c, &call.Run)
	numbers(c, &call.Task)
	numbers(c, &call.Token)
	numbers(c, &call.Budget)
	c.strings(&call.Board, &call.Role, &call.Purpose, &call.Model, &call.Endpoint, (*string)(&call.State), &call.Reason, &call.Fingerprint)
	c.flags(&call.Erased)
	c.times(&call.Started, &call.Finished)
	c.usages(&call.Reserved, &call.Usage, &call.Saved)
}

func (c *coder) change(change *bb.Change) {
	numbers(c, &change.Seq)
	numbers(c, &change.Run, &change.Entry, &change.Result)
	numbers(c, &change.Task)
	numbers(c, &change.Call)
	numbers(c, &change.From.Line, &change.From.EndLine, &change.From.Order)
	c.strings(&change.Board, &change.Kind, &change.State)
	c.flags(&change.Replaces)
}

func (c *coder) tally(t *Tally) {
	numbers(c, &t.After)
	numbers(c, &t.Run)
	c.zonedTime(&t.Day)
	c.usages(&t.Spent, &t.Reserved)
}

func (c *coder) usages(all ...*bb.Usage) {
	for _, u := range all {
		numbers(c, &u.Calls, &u.PromptTokens, &u.CompletionTokens, &u.Cached, &u.CacheWritten, &u.Reasoning, &u.Unreported)
		c.float(&u.Cost)
	}
}

func (c *coder) float(f *float64) {
	bits := math.Float64bits(*f)
	if numbers(c, &bits); c.decoding {
		*f = math.Float64frombits(bits)
	}
}

func numbers[N ~int | ~int64 | ~uint64](c *coder, all ...*N) {
	for _, n := range all {
		if !c.decoding {
			c.data = binary.AppendUvarint(c.data, uint64(*n))
		} else if value, size := binary.Uvarint(c.data); size > 0 {
			*n, c.data = N(value), c.data[size:]
		} else {
			c.short = true
		}
	}
}

// length codes the length of a string or list. What it decodes is no more than the bytes that are left.
func (c *coder) length(n int) int {
	if numbers(c, &n); c.decoding && (n < 0 || n > len(c.data)) {
		c.short = true
		return 0
	}
	return n
}

// sized codes a list's length and returns it. When decoding, it makes the list.
func sized[T any](c *coder, list *[]T) int {
	n := c.length(len(*list))
	if c.decoding && n > 0 {
		*list = make([]T, n)
	}
	return n
}

func idList[ID ~uint64](c *coder, ids *[]ID) {
	for i := range sized(c, ids) {
		numbers(c, &(*ids)[i])
	}
}

// large codes a field that gets memory of its own, so that keeping one of the record's strings does not keep it too.
func large[T ~string | ~[]byte](c *coder, field *T) {
	if n := c.length(len(*field)); !c.decoding {
		c.data = append(c.data, *field...)
	} else if n > 0 {
		*field, c.data = T(string(c.data[:n])), c.data[n:]
	}
}

func (c *coder) stringList(list *[]string) {
	for i := range sized(c, list) {
		c.strings(&(*list)[i])
	}
}

func (c *coder) strings(all ...*string) {
	if c.decoding && c.text == "" {
		c.text = string(c.data)
	}
	for _, s := range all {
		if n := c.length(len(*s)); c.decoding {
			*s, c.data = c.text[len(c.text)-len(c.data):][:n], c.data[n:]
		} else {
			c.data = append(c.data, *s...)
		}
	}
}

func (c *coder) flags(all ...*bool) {
	var bits uint64
	for i, set := range all {
		if *set {
			bits |= 1 << i
		}
	}
	numbers(c, &bits)
	for i, set := range all {
		*set = bits&(1<<i) != 0
	}
}

// zonedTime keeps a time's offset from UTC, since a user may have given it one.
func (c *coder) zonedTime(t *time.Time) {
	_, offset := t.Zone()
	c.times(t)
	if numbers(c, &offset); offset != 0 {
		*t = t.In(time.FixedZone("", offset))
	}
}

// times are decoded in UTC. The zero time takes one byte.
func (c *coder) times(all ...*time.Time) {
	for _, t := range all {
		seconds, nanos := t.Unix(), int64(t.Nanosecond())+1
		if t.IsZero() {
			nanos = 0
		}
		if numbers(c, &nanos); nanos != 0 {
			numbers(c, &seconds)
			*t = time.Unix(seconds, nanos-1).UTC()
		}
	}
}
