package search

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"
)

// blockBytes is the unit in which a segment's file is read and checked.
const blockBytes = 4096

// data is the bytes of a segment. Those of a stored one are read as they are needed, and then kept. The file is
// not mapped, so whatever happens to it later cannot change what has been checked. Nor is it held open.
type data struct {
	name  string // of its file, if it has or gets one
	whole atomic.Pointer[[]byte]

	path   string
	size   int
	sums   []uint32                 // of each block; they follow the last in the file
	blocks []atomic.Pointer[[]byte] // each runs from its block's start to the end of the read that brought it
	reads  atomic.Int64
}

func inMemory(bytes []byte) *data {
	d := &data{name: rand.Text() + segmentSuffix}
	d.whole.Store(&bytes)
	return d
}

// A Damage says that a file of an index cannot be read, or is not as it was written. Any use of an index
// from [Open] may panic with one, and so must be inside [CatchDamage]. The index must then be made anew.
type Damage struct {
	Path  string
	Cause error
}

func (d *Damage) Error() string { return fmt.Sprintf("read %s: %v", d.Path, d.Cause) }

// CatchDamage calls fn, and returns the [Damage] that it panics with as an error.
func CatchDamage(fn func() error) (err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Damage:
			err = fault
		default:
			panic(fault)
		}
	}()
	return fn()
}

var errChecksum = errors.New("wrong checksum")

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

func blockSums(b []byte) (sums []uint32) {
	for block := range slices.Chunk(b, blockBytes) {
		sums = append(sums, checksum(block))
	}
	return sums
}

func (d *data) slice(from, to int) []byte {
	if whole := d.whole.Load(); whole != nil {
		return (*whole)[from:to]
	}
	return d.sliceOfFile(from, to)
}

func (d *data) sliceOfFile(from, to int) []byte {
	if from == to {
		return nil
	}
	first, end := from/blockBytes, (to+blockBytes-1)/blockBytes
	start := first * blockBytes
	if kept := d.blocks[first].Load(); kept != nil && to-start <= len(*kept) {
		return (*kept)[from-start : to-start]
	}
	// By then the small reads have cost about as much as one of everything, and are more than a single search makes.
	if d.reads.Add(1) == int64(len(d.blocks)/4+500) {
		whole := d.readBlocks(0, len(d.blocks))
		d.whole.Store(&whole)
		for i := range d.blocks {
			d.blocks[i].Store(nil)
		}
		return whole[from:to]
	}
	read := d.readBlocks(first, end)
	for i := first; i < end; i++ {
		if rest, kept := read[(i-first)*blockBytes:], d.blocks[i].Load(); kept == nil || len(*kept) < len(rest) {
			d.blocks[i].Store(&rest)
		}
	}
	return read[from-start : to-start]
}

func (d *data) readBlocks(first, end int) []byte {
	read := d.read(first*blockBytes, min(end*blockBytes, d.size))
	if !slices.Equal(blockSums(read), d.sums[first:end]) {
		panic(&Damage{d.path, errChecksum})
	}
	return read
}

func (d *data) read(from, to int) []byte {
	read := cast[byte](make([]uint64, (to-from+7)/8))[:to-from] // aligned for any column
	file, err := os.Open(d.path)
	if err == nil {
		defer file.Close()
		_, err = file.ReadAt(read, int64(from))
	}
	if err != nil {
		panic(&Damage{d.path, err})
	}
	return read
}

// A column is where an array lies in a segment's data. Its type has no pointers and no padding.
type column[T any] struct{ At, Len int }

// appendColumn appends the parts of one array. The next starts at a multiple of eight bytes too.
func appendColumn[T any](out *[]byte, parts ...[]T) column[T] {
	c := column[T]{At: len(*out)}
	for _, values := range parts {
		*out, c.Len = append(*out, cast[byte](values)...), c.Len+len(values)
	}
	*out = append(*out, make([]byte, -len(*out)&7)...)
	return c
}

func (c column[T]) slice(d *data, from, to int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	return cast[T](d.slice(c.At+from*size, c.At+to*size))
}

func (c column[T]) all(d *data) []T { return c.slice(d, 0, c.Len) }

// cast sees the same memory as an array of another type.
func cast[To, From any](values []From) []To {
	if len(values) == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&values[0])), uintptr(len(values))*unsafe.Sizeof(values[0])/unsafe.Sizeof(*new(To)))
}
