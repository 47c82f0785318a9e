package eval

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
)

// The textbook parameters of BM25.
const (
	saturation   = 1.2  // k1
	lengthEffect = 0.75 // b
)

// baselines rank what one reader sees in the two ways that search has to beat.
type baselines struct {
	pinned []bb.Entry
	newest []bb.Hit // as message passing keeps them

	postings   map[string][]posting
	lengths    []int // in words, in the order of newest
	meanLength float64
}

type posting struct{ entry, count int }

func newBaselines(chunks []chunk, reader bb.Reader) *baselines {
	x := &baselines{postings: map[string][]posting{}}
	for _, c := range chunks {
		switch {
		case !access.Sees(reader, c.Entry), c.Kind == bb.KindPlaybook:
		case c.Pinned:
			x.pinned = append(x.pinned, c.Entry)
		default:
			x.newest = append(x.newest, bb.Hit{Entry: c.Entry, Score: 1})
		}
	}
	slices.SortFunc(x.newest, func(a, b bb.Hit) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	for i, e := range x.newest {
		words, counts := plainWords(e.Author+" "+e.Title+" "+e.Content()), map[string]int{}
		for _, word := range words {
			counts[word]++
		}
		for word, count := range counts {
			x.postings[word] = append(x.postings[word], posting{i, count})
		}
		x.lengths = append(x.lengths, len(words))
		x.meanLength += float64(len(words)) / float64(len(x.newest))
	}
	return x
}

// bm25 ranks by words as they are written: no stems, stop words or other signal.
func (x *baselines) bm25(query string) []bb.Hit {
	scores := make([]float64, len(x.newest))
	var matches []int
	for _, word := range plainWords(query) {
		holders := float64(len(x.postings[word]))
		rarity := math.Log(1 + (float64(len(x.newest))-holders+0.5)/(holders+0.5))
		for _, p := range x.postings[word] {
			if scores[p.entry] == 0 {
				matches = append(matches, p.entry)
			}
			count := float64(p.count)
			scores[p.entry] += rarity * count / (count + saturation*(1-lengthEffect+lengthEffect*float64(x.lengths[p.entry])/x.meanLength))
		}
	}
	slices.SortFunc(matches, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	hits := make([]bb.Hit, len(matches))
	for rank, i := range matches {
		hits[rank] = bb.Hit{Entry: x.newest[i].Entry, Score: scores[i] / scores[matches[0]]}
	}
	return hits
}

func plainWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
}
