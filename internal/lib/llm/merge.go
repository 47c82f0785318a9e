package llm

import "container/heap"

// countPiece counts the tokens of one piece by byte-pair encoding: starting
// from single bytes, it joins the two neighbours that make the lowest-ranked
// token, leftmost first, until no two make a token. The result is tiktoken's,
// but a heap finds each pair where tiktoken scans the whole piece for it.
func countPiece(piece string, ranks map[string]int) int {
	if _, ok := ranks[piece]; ok {
		return 1
	}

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
		if rank, ok := ranks[piece[start:end]]; ok {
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
	if q[i].rank != q[j].rank {
		return q[i].rank < q[j].rank
	}
	return q[i].start < q[j].start
}

func (q *merges) Push(m any) { *q = append(*q, m.(merge)) }

func (q *merges) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
