package documents

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// assignKeys gives each chunk the key of the stored passage that it is, or is an edit of. Any
// other gets a key that was never used, so that a key's history is that of one passage.
func (e earlier) assignKeys(source string, chunks []chunk) {
	p := pairing{stored: e.passages, chunks: chunks, of: slices.Repeat([]int{-1}, len(chunks)), taken: make([]bool, len(e.passages))}
	if len(p.stored) > 0 {
		p.pairEqual(func(part, title, text string) [3]string { return [3]string{part, title, text} })
		p.pairEqual(func(_, _, text string) [3]string { return [3]string{withoutHeader(text)} })
		for i, j := range p.of {
			if j >= 0 && p.stored[j].retracted { // the board knows it by its text
				chunks[i].header, chunks[i].text = "", p.stored[j].text
			}
		}
		p.eachGap(p.pairSimilar)
		p.eachGap(p.pairRewritten)
	}
	for i, j := range p.of {
		if j >= 0 {
			chunks[i].key = p.stored[j].key
		} else {
			e.lastKey++
			chunks[i].key = numberedKey(source, e.lastKey)
		}
	}
}

func numberedKey(source string, number int) string { return fmt.Sprintf("%s#%d", source, number) }

// A pairing matches the chunks of a file with its stored passages.
type pairing struct {
	stored []stored
	chunks []chunk
	of     []int  // for each chunk, the index of its passage or -1
	taken  []bool // for each passage
}

func (p pairing) pair(chunk, passage int) { p.of[chunk], p.taken[passage] = passage, true }

// pairEqual pairs those with the same identity wherever they are, and repeated ones in order.
func (p pairing) pairEqual(identity func(part, title, text string) [3]string) {
	waiting := map[[3]string][]int{}
	for j, s := range p.stored {
		if !p.taken[j] {
			id := identity(s.part, s.title, s.text)
			waiting[id] = append(waiting[id], j)
		}
	}
	for i, c := range p.chunks {
		if p.of[i] >= 0 {
			continue
		}
		if id := identity(c.part, c.title, c.content()); len(waiting[id]) > 0 {
			p.pair(i, waiting[id][0])
			waiting[id] = waiting[id][1:]
		}
	}
}

// eachGap visits each run of chunks that have no pair, with the passages that have none and stood
// after the same neighbour. Both are ranges of indexes.
func (p pairing) eachGap(visit func(chunks, passages span)) {
	for i := 0; i < len(p.chunks); i++ {
		chunks, passages := span{i, i}, span{}
		for chunks.end < len(p.chunks) && p.of[chunks.end] < 0 {
			chunks.end++
		}
		if chunks.end == i {
			continue
		}
		if i > 0 {
			passages = span{p.of[i-1] + 1, p.of[i-1] + 1}
		}
		for passages.end < len(p.stored) && !p.taken[passages.end] {
			passages.end++
		}
		visit(chunks, passages)
		i = chunks.end
	}
}

const (
	// lookAhead is how many passages a chunk is compared with, which keeps the time linear.
	lookAhead = 8
	// minSimilarity is the share of its words that an edit leaves of a passage, or of a row's cells.
	minSimilarity = 0.5
)

func (p pairing) pairSimilar(chunks, passages span) {
	for i := chunks.start; i < chunks.end; i++ {
		best, most := -1, 0.0
		for j := passages.start; j < min(passages.end, passages.start+lookAhead); j++ {
			if s := similarity(p.chunks[i], p.stored[j]); s >= minSimilarity && s > most {
				best, most = j, s
			}
		}
		if best >= 0 && (i+1 == chunks.end || similarity(p.chunks[i+1], p.stored[best]) <= most) {
			p.pair(i, best)
			passages.start = best + 1
		}
	}
}

// pairRewritten pairs a passage with the one that took its place, if each is the only one beneath its heading.
func (p pairing) pairRewritten(chunks, passages span) {
	was, is := map[[2]string][]int{}, map[[2]string][]int{}
	for j := passages.start; j < passages.end; j++ {
		heading := [2]string{p.stored[j].part, p.stored[j].title}
		was[heading] = append(was[heading], j)
	}
	for i := chunks.start; i < chunks.end; i++ {
		heading := [2]string{p.chunks[i].part, p.chunks[i].title}
		is[heading] = append(is[heading], i)
	}
	for heading, now := range is {
		if len(now) == 1 && len(was[heading]) == 1 && !p.chunks[now[0]].row {
			p.pair(now[0], was[heading][0])
		}
	}
}

// similarity is the share of their words that both have, from 0 to 1. Beneath another heading it
// counts for less, since sections often follow one pattern.
func similarity(c chunk, s stored) float64 {
	split := strings.FieldsSeq
	if c.row {
		split = func(text string) iter.Seq[string] { return strings.SplitSeq(text, "\n") }
	}
	unmatched, words, shared := map[string]int{}, 0, 0
	for word := range split(s.text) {
		unmatched[word]++
		words++
	}
	for word := range split(c.content()) {
		if words++; unmatched[word] > 0 {
			unmatched[word]--
			shared += 2
		}
	}
	share := float64(shared) / float64(max(words, 1))
	if c.title != s.title {
		share -= 0.45
	}
	return share
}
