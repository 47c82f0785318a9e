package store

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Most of a request is the text of entries that the board has already. So it is compressed with a dictionary that is
// made of those entries, whose content never changes. Nothing may remove one of them while the receipt needs it:
// a prune first packs the receipt again, and an erasure blanks it.
//
// A record of the receipts table is packedTag and then three fields, each after its length:
//
//	the ids of the dictionary's entries, as varints
//	the head: the receipt as JSON, less its texts, in zstd. It can be read without the entries.
//	the body: the query after its length, and the request, in zstd with the entries
//
// A record of the replies table is packedTag and the response as JSON, in zstd. A record of either
// table that lacks the tag is from an earlier release, and is JSON in S2, which never starts with a zero.
const packedTag = 0

// commonWords starts every dictionary. It and escapes are part of the file's format: after any change
// to them, stored receipts could not be read. They need not follow the prompts, which only costs bytes.
//
//go:embed receipt_dictionary.bin
var commonWords []byte

// escapes makes an entry's text look as it does in most requests.
var escapes = strings.NewReplacer("\n", `\n> `, `"`, `\"`, `\`, `\\`)

// maxDictionary bounds the entries of a dictionary, as stored. It is half of the encoder's window.
const maxDictionary = 2 << 20

var errCutShort = errors.New("it is cut short")

// A PackedReceipt is a receipt with its stored form, which is too slow to make in the writer.
type PackedReceipt struct {
	bb.Receipt
	record []byte
	prunes uint64 // after another prune or erasure, an entry of its dictionary may be gone
}

// PackReceipt prepares a receipt for [Tx.AddReceipt], which may be called in a later transaction.
func (tx *Tx) PackReceipt(r bb.Receipt) PackedReceipt {
	// An erasure blanks every receipt that includes an erased entry, so no other entries may be used.
	return tx.packWith(r, shownIn(r.Included))
}

// packWith makes the dictionary of those entries that are there to stay.
func (tx *Tx) packWith(r bb.Receipt, shown []bb.EntryID) PackedReceipt {
	var listed []byte
	dictionary, seen := slices.Clip(commonWords), map[bb.EntryID]bool{}
	room := min(64<<10+4*len(r.Request), maxDictionary) // an entry may be far longer than the part that was shown
	for _, id := range shown {
		size := tx.EntryBytes(id)
		if size > room || seen[id] {
			continue
		}
		if e, found := tx.Entry(id); found && !tx.BeingPruned(e) {
			room, seen[e.ID] = room-size, true
			listed, dictionary = binary.AppendUvarint(listed, uint64(e.ID)), appendWords(dictionary, e)
		}
	}
	rest := r
	rest.Call, rest.Response, rest.Query, rest.Request = bb.Call{}, bb.Response{}, "", ""
	head, headErr := compressJSON(rest)
	body, bodyErr := compress(append(appendField(nil, []byte(r.Query)), r.Request...), dictionary)
	tx.err = cmp.Or(tx.err, headErr, bodyErr)
	return PackedReceipt{r, appendField(appendField(appendField([]byte{packedTag}, listed), head), body), tx.Prunes()}
}

func appendWords(dictionary []byte, e bb.Entry) []byte {
	for _, text := range []string{e.Source, e.Title, e.Text, string(e.Data)} {
		dictionary = append(dictionary, escapes.Replace(text)...)
	}
	return dictionary
}

// A PackedReply is the stored form of a response.
type PackedReply struct {
	record []byte
	err    error
}

// PackReply prepares a response for [Tx.PutReply].
func PackReply(r bb.Response) PackedReply {
	frame, err := compressJSON(r)
	return PackedReply{append([]byte{packedTag}, frame...), err}
}

// repack stores a receipt in place of the one that its call has. Its dictionary gains no entry.
func (tx *Tx) repack(r bb.Receipt) {
	tx.put(receipts, idKey(r.ID), tx.packWith(r, tx.dictionaryOf(r.ID)).record)
}

// dictionaryOf returns the entries that a call's request is rebuilt from.
func (tx *Tx) dictionaryOf(id bb.CallID) []bb.EntryID {
	used, _, _, err := splitReceipt(tx.get(receipts, idKey(id)))
	tx.checkReceipt(id, err)
	return used
}

// Receipt returns a call with its request and reply.
func (tx *Tx) Receipt(id bb.CallID) (bb.Receipt, bool) {
	r, found := tx.ReceiptHead(id)
	if found {
		tx.checkReceipt(id, cmp.Or(tx.readBody(id, &r), tx.readReply(id, &r.Response)))
	}
	return r, found
}

// ReceiptHead is [Tx.Receipt] for a caller that needs no query, request or reply. It reads no entries, and is much faster.
func (tx *Tx) ReceiptHead(id bb.CallID) (r bb.Receipt, found bool) {
	call, found := tx.Call(id)
	if !found {
		return r, false
	}
	record := tx.get(receipts, idKey(id))
	_, head, _, err := splitReceipt(record)
	if err == nil {
		err = decodeJSON(record, head, &r)
	}
	tx.checkReceipt(id, err)
	r.Call = call
	return r, true
}

func (tx *Tx) checkReceipt(id bb.CallID, err error) {
	if err != nil {
		tx.err = cmp.Or(tx.err, damaged(tx.store.path, fmt.Sprintf("the receipt of %s: %v", id, err)))
	}
}

func (tx *Tx) readBody(id bb.CallID, into *bb.Receipt) error {
	used, _, body, err := splitReceipt(tx.get(receipts, idKey(id)))
	if err != nil || body == nil {
		return err
	}
	defer func(asOf *snapshot) { tx.asOf = asOf }(tx.asOf)
	tx.asOf = nil // a rewound transaction hides later entries
	dictionary := slices.Clip(commonWords)
	for _, id := range used {
		e, found := tx.Entry(id)
		if !found {
			return fmt.Errorf("its request is rebuilt from %s, which is missing", id)
		}
		dictionary = appendWords(dictionary, e)
	}
	data, err := decompress(body, dictionary)
	if err != nil {
		return fmt.Errorf("its request cannot be rebuilt from the entries that it showed: %w", err)
	}
	query, request, err := cutField(data)
	into.Query, into.Request = string(query), string(request)
	return err
}

func (tx *Tx) readReply(id bb.CallID, into *bb.Response) error {
	record := tx.get(replies, idKey(id))
	if len(record) == 0 {
		return nil
	}
	return decodeJSON(record, record[1:], into)
}

func compressJSON(value any) ([]byte, error) {
	data, err := plainjson.Marshal(value)
	if err != nil {
		return nil, err
	}
	e := commonEncoders.Get().(*zstd.Encoder)
	defer commonEncoders.Put(e)
	return e.EncodeAll(data, nil), nil
}

// decodeJSON decodes the given frame of a packed record, or else the whole record as S2.
func decodeJSON(record, frame []byte, into any) (err error) {
	var data []byte
	if isPacked(record) {
		data, err = decompress(frame, commonWords)
	} else {
		data, err = s2.Decode(nil, record)
	}
	return cmp.Or(err, plainjson.Unmarshal(data, into))
}

func isPacked(record []byte) bool { return len(record) > 0 && record[0] == packedTag }

// splitReceipt returns the fields of a record of the receipts table. One in S2 has none.
func splitReceipt(record []byte) (used []bb.EntryID, head, body []byte, err error) {
	if !isPacked(record) {
		return nil, nil, nil, nil
	}
	var listed []byte
	rest := record[1:]
	for _, field := range []*[]byte{&listed, &head, &body} {
		if *field, rest, err = cutField(rest); err != nil {
			return nil, nil, nil, err
		}
	}
	for len(listed) > 0 {
		id, size := binary.Uvarint(listed)
		if size <= 0 {
			return nil, nil, nil, errCutShort
		}
		used, listed = append(used, bb.EntryID(id)), listed[size:]
	}
	return used, head, body, nil
}

func appendField(data, field []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte, err error) {
	n, size := binary.Uvarint(data)
	if size <= 0 || n > uint64(len(data)-size) {
		return nil, nil, errCutShort
	}
	return data[size:][:n], data[size:][n:], nil
}

// The options are constants, so no constructor fails. With a concurrency of one they start no goroutine.
var (
	fastEncoders, thoroughEncoders = encoders(zstd.SpeedFastest), encoders(zstd.SpeedBetterCompression)
	// These keep their dictionary, since hashing it again would take longer than compressing a reply.
	commonEncoders = encoders(zstd.SpeedFastest, zstd.WithEncoderDictRaw(1, commonWords))

	decoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(1<<30))
		return d
	}}
)

func encoders(level zstd.EncoderLevel, options ...zstd.EOption) *sync.Pool {
	options = append(options, zstd.WithEncoderLevel(level), zstd.WithAllLitEntropyCompression(true),
		zstd.WithWindowSize(2*maxDictionary), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	return &sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, options...)
		return e
	}}
}

// compress returns a zstd frame. That has a checksum of data, so another dictionary gives an error and never other bytes.
func compress(data, dictionary []byte) ([]byte, error) {
	pool := fastEncoders
	if len(dictionary) > 96<<10 { // their hash table would forget its start
		pool = thoroughEncoders
	}
	e := pool.Get().(*zstd.Encoder)
	defer pool.Put(e)
	var frame bytes.Buffer
	err := e.ResetWithOptions(&frame, zstd.WithEncoderDictRaw(1, dictionary))
	if err == nil {
		_, err = e.Write(data)
	}
	err = cmp.Or(err, e.Close())
	return frame.Bytes(), err
}

func decompress(frame, dictionary []byte) ([]byte, error) {
	d := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(d)
	if err := d.ResetWithOptions(nil, zstd.WithDecoderDictRaw(1, dictionary)); err != nil {
		return nil, err
	}
	return d.DecodeAll(frame, nil)
}
