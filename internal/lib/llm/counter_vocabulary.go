package llm

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/base64"
	"hash/maphash"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// A vocabulary gives each token's rank. It is a hash table with linear probing, and no pointers in it
// for the garbage collector to follow. Common tokens have low ranks, so they share a few cache lines.
type vocabulary struct {
	tokens []byte   // end to end, by rank
	starts []uint32 // of each rank in tokens, and then their end
	// A slot is zero, or holds a rank plus one. Above that are bits of the token's hash, which spare most comparisons.
	slots [rankMask + 1]uint32
}

// rankMask is more than the tokens of any encoding.
const rankMask = 1<<18 - 1

// load reads tiktoken-go's file for an encoding. A line holds a token in base64 and its rank, which is the line's number.
func (v *vocabulary) load(name string) error {
	file, err := assets.Assets.ReadFile(name + ".tiktoken")
	if err != nil {
		return err
	}
	v.tokens, v.starts = make([]byte, 0, len(file)/2), make([]uint32, 1, bytes.Count(file, []byte("\n"))+1)
	for line := range bytes.Lines(file) {
		encoded, _, _ := bytes.Cut(line, []byte(" "))
		start := len(v.tokens)
		if v.tokens, err = base64.StdEncoding.AppendDecode(v.tokens, encoded); err != nil {
			return err
		}
		slot, tag := v.find(string(v.tokens[start:]))
		*slot, v.starts = tag|uint32(len(v.starts)), append(v.starts, uint32(len(v.tokens)))
	}
	return nil
}

// find returns the slot that holds a token, or else the empty one that would.
func (v *vocabulary) find(token string) (slot *uint32, tag uint32) {
	hash := uint32(maphash.String(hashSeed, token))
	for tag = hash &^ rankMask; ; hash++ {
		slot = &v.slots[hash&rankMask]
		if n := *slot & rankMask; n == 0 || *slot-n == tag && string(v.tokens[v.starts[n-1]:v.starts[n]]) == token {
			return slot, tag
		}
	}
}

func (v *vocabulary) rank(token string) (rank int, found bool) {
	slot, _ := v.find(token)
	return int(*slot&rankMask) - 1, *slot != 0
}

// merge counts the tokens of a piece that is not one, by byte-pair encoding: starting
// from single bytes, it joins the two neighbours that make the lowest-ranked
// token, leftmost first, until no two make a token. The result is tiktoken's,
// but a heap finds each pair where tiktoken scans the whole piece for it.
func (v *vocabulary) merge(piece string) int {
	// A part is identified by its start. next and prev hold its neighbours' starts.
	const absorbed = -1
	next, prev := make([]int, len(piece)), make([]int, len(piece))
	for i := range len(piece) {
		next[i], prev[i] = i+1, i-1
	}

	var queue merges
	push := func(start int) {
		if start < 0 || next[start] == len(piece) {
			return
		}
		end := next[next[start]]
		if rank, ok := v.rank(piece[start:end]); ok {
			heap.Push(&queue, merge{rank, start, end})
		}
	}
	for i := range len(piece) {
		push(i)
	}

	parts := len(piece)
	for len(queue) > 0 {
		m := heap.Pop(&queue).(merge)
		right := next[m.start]
		if right == absorbed || right == len(piece) || next[right] != m.end {
			continue // One of the two has since joined another part.
		}
		next[m.start], next[right] = m.end, absorbed
		if m.end < len(piece) {
			prev[m.end] = m.start
		}
		parts--
		push(prev[m.start])
		push(m.start)
	}
	return parts
}

// A merge is two neighbouring parts that together make the token of this rank.
type merge struct{ rank, start, end int }

// merges is a heap in the order that merges apply.
type merges []merge

func (q merges) Len() int      { return len(q) }
func (q merges) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q merges) Less(i, j int) bool {
	return cmp.Or(q[i].rank-q[j].rank, q[i].start-q[j].start) < 0
}

func (q *merges) Push(m any) { *q = append(*q, m.(merge)) }

func (q *merges) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
