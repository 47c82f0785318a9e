package documents

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// match gives each chunk the key of the stored passage that it is, or is an edit of. Any other gets
// a key that was never used, so that a key's history is that of one passage. It returns the keys
// of the passages that are left over.
//
// A chunk that a person retracted also takes the stored text, by which the board knows it.
func (e earlier) match(source string, chunks []chunk) (gone []string) {
	p := pairing{stored: e.passages, chunks: chunks, of: slices.Repeat([]int{-1}, len(chunks)), taken: make([]bool, len(e.passages))}
	anyPassage := func(stored) bool { return true }
	p.pairEqual(anyPassage, func(part, title, text string) [3]string { return [3]string{part, title, text} })
	p.pairEqual(func(s stored) bool { return s.retracted }, sameBody)
	p.pairEqual(func(s stored) bool { return s.retracted && s.firstRelease }, func(_, _, text string) [3]string { return [3]string{bareText(text)} })
	p.eachGap(p.pairRewritten)
	p.pairEqual(anyPassage, sameBody)
	p.eachGap(p.pairSimilar)
	p.eachGap(p.pairRewritten)

	for i, j := range p.of {
		if j < 0 {
			e.lastKey++
			chunks[i].key = numberedKey(source, e.lastKey)
		} else if chunks[i].key = p.stored[j].key; p.stored[j].retracted {
			chunks[i].header, chunks[i].text = "", p.stored[j].text
		}
	}
	for j, s := range p.stored {
		if !p.taken[j] {
			gone = append(gone, s.key)
		}
	}
	return gone
}

func sameBody(_, _, text string) [3]string { return [3]string{withoutHeader(text)} }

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
func (p pairing) pairEqual(admit func(stored) bool, identity func(part, title, text string) [3]string) {
	waiting := map[[3]string][]int{}
	for j, s := range p.stored {
		if !p.taken[j] && admit(s) {
			id := identity(s.part, s.title, s.text)
			waiting[id] = append(waiting[id], j)
		}
	}
	for i, c := range p.chunks {
		if p.of[i] >= 0 || len(waiting) == 0 {
			continue
		}
		if id := identity(c.part, c.title, c.content()); len(waiting[id]) > 0 {
			p.pair(i, waiting[id][0])
			waiting[id] = waiting[id][1:]
		}
	}
}

// A stretch is a range of indexes.
type stretch struct{ start, end int }

// eachGap visits each run of chunks that have no pair, with the passages that have none and stood
// after the same neighbour.
func (p pairing) eachGap(visit func(chunks, passages stretch)) {
	for i := 0; i < len(p.chunks); i++ {
		chunks, passages := stretch{i, i}, stretch{}
		for chunks.end < len(p.chunks) && p.of[chunks.end] < 0 {
			chunks.end++
		}
		if chunks.end == i {
			continue
		}
		if i > 0 {
			passages = stretch{p.of[i-1] + 1, p.of[i-1] + 1}
		}
		for passages.end < len(p.stored) && !p.taken[passages.end] {
			passages.end++
		}
		if passages.start < passages.end {
			visit(chunks, passages)
		}
		i = chunks.end
	}
}

const (
	// lookAhead is how many passages a chunk is compared with, which keeps the time linear.
	lookAhead = 8
	// minSimilarity is the share of its words that an edit leaves of a passage, or of a row's cells.
	minSimilarity = 0.5
	// Sections often follow one pattern, so beneath another heading nearly all the words must be left.
	otherHeadingPenalty = 0.45
	// A row's first cell tends to name it, so with another one more than half must be left.
	otherNamePenalty = 0.01
)

func (p pairing) pairSimilar(chunks, passages stretch) {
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
func (p pairing) pairRewritten(chunks, passages stretch) {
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
		if len(now) == 1 && len(was[heading]) == 1 && !p.chunks[now[0]].row && !p.stored[was[heading][0]].retracted {
			p.pair(now[0], was[heading][0])
		}
	}
}

// similarity is the share of their words that both have, less the penalties. Nothing is an edit of
// a retracted passage, or its text could come back once its key had another.
func similarity(c chunk, s stored) float64 {
	if s.retracted {
		return 0
	}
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
		share -= otherHeadingPenalty
	}
	if name, _, _ := strings.Cut(c.text, "\n"); c.row && !strings.HasPrefix(s.text+"\n", name+"\n") {
		share -= otherNamePenalty
	}
	return share
}
