package documents

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/internal/board/protocol"
)

// earlier is what a board holds of a file that is read again. The file is cut as it was before
// wherever its text is unchanged. Otherwise one added line would shift every later cut, and no
// passage could keep its entry. The zero value is a new file's.
type earlier struct {
	passages []stored // in reading order
	lastKey  int      // the highest number that any of its keys has ever had

	// The texts of passages, with and without a table's header.
	intact    prefixSet // those that stay in one piece: the long and the retracted
	retracted prefixSet
	texts     map[string]bool // all, if any is retracted
}

// A stored passage is current, or else a person retracted it.
type stored struct {
	key, part, title, text string
	order                  int
	retracted              bool
	firstRelease           bool // wrote it
}

// readEarlier reads what the board holds under the name source.
func (u *upload) readEarlier(ctx context.Context, source string) (earlier, error) {
	var passages []stored
	lastKey := 0
	for p, err := range u.client.Passages(ctx, protocol.PassageQuery{Board: u.options.Board, Scope: u.options.Scope, Name: source}) {
		if err != nil {
			return earlier{}, err
		}
		number, err := strconv.Atoi(strings.TrimPrefix(p.Key, source+"#"))
		if err != nil || number > maxKeyNumber {
			continue
		}
		lastKey = max(lastKey, number)
		if p.Source == source && (!p.Retracted || retractedByPerson(p)) {
			passages = append(passages, stored{p.Key, p.Part, p.Title, p.Text, cmp.Or(p.Order, number), p.Retracted, p.Order == 0})
		}
	}
	var inherited []stored
	for r := range u.retracted {
		inherited = append(inherited, stored{text: r.text, retracted: true})
	}
	return newEarlier(passages, lastKey, inherited...), nil
}

const maxKeyNumber = 1_000_000_000

// newEarlier is also given passages of other files, which only guide the cuts.
func newEarlier(passages []stored, lastKey int, others ...stored) earlier {
	slices.SortStableFunc(passages, func(a, b stored) int { return a.order - b.order })
	e := earlier{passages: passages, lastKey: lastKey}
	for _, p := range slices.Concat(passages, others) {
		// A short passage may take in new text, or a file that grows by lines would be cut into lines.
		if len(p.text) < chunkBytes/2 && !p.retracted {
			continue
		}
		forms := []string{p.text, withoutHeader(p.text)}
		e.intact = append(e.intact, forms...)
		if p.retracted {
			e.retracted = append(e.retracted, forms...)
		}
	}
	if len(e.retracted) > 0 {
		e.texts = map[string]bool{}
		for _, p := range passages {
			e.texts[p.text], e.texts[withoutHeader(p.text)] = true, true
		}
	}
	slices.Sort(e.intact)
	slices.Sort(e.retracted)
	return e
}

// A prefixSet is sorted.
type prefixSet []string

// opening returns the longest member that text starts with, or "".
func (set prefixSet) opening(text string) string {
	for text != "" {
		i := sort.Search(len(set), func(i int) bool { return set[i] > text }) - 1
		if i < 0 {
			break
		}
		if strings.HasPrefix(text, set[i]) {
			return set[i]
		}
		shared := 0
		for set[i][shared] == text[shared] { // neither starts with the other
			shared++
		}
		text = text[:shared]
	}
	return ""
}

// regroup returns the blocks, with each stretch that was a long or retracted passage as one kept block.
// Blocks that all fit in one passage are left as they are.
func (c cutter) regroup(text string, blocks []block) []block {
	if len(c.earlier.intact) == 0 || len(blocks) == 0 {
		return blocks
	}
	whole := span{blocks[0].start, blocks[len(blocks)-1].end}.trim(text)
	if whole.end-whole.start <= c.size {
		return blocks
	}
	var regrouped []block
	done := 0 // the end of the last that is kept
	addRest := func(s span) {
		if s.start < done && done < s.end {
			s.start = s.end - len(strings.TrimLeft(text[done:s.end], strings.Join(spaces, "")))
		}
		if done < s.end {
			regrouped = append(regrouped, block{span: s})
		}
	}
	for i, b := range blocks {
		s := b.trim(text)
		for at := range c.cutPoints(text, s, &done) {
			end := at + len(c.earlier.intact.opening(text[at:whole.end]))
			if end > at && c.mayEndAt(text, blocks[i:], end) && !c.tables.withinRow(text, at) && !c.tables.withinRow(text, end) {
				addRest(span{s.start, at})
				regrouped, done = append(regrouped, block{span: span{at, end}, kept: true}), end
			}
		}
		addRest(s)
	}
	return regrouped
}

// cutPoints yields the offsets in a block where a passage may start: only its start if it fits in
// one, and otherwise each line, and each word of a line that does not fit. It skips what is before *from.
func (c cutter) cutPoints(text string, b span, from *int) iter.Seq[int] {
	return func(yield func(int) bool) {
		start := b.start
		for line := range strings.Lines(b.in(text)) {
			for i, char := range line {
				at := start + i
				if i > 0 && len(line) <= c.size {
					break
				}
				if at >= *from && char != '\n' && (i == 0 || at == *from || followsWord(text[:at])) && !yield(at) {
					return
				}
			}
			if start += len(line); b.end-b.start <= c.size {
				return
			}
		}
	}
}

func followsWord(before string) bool {
	ends := func(mark string) bool { return strings.HasSuffix(before, mark) }
	return slices.ContainsFunc(spaces, ends) || slices.ContainsFunc(sentenceEnds, ends) || ends("</tr>")
}

// mayEndAt is the rule of cutPoints for the end of a passage, which is in one of the blocks.
func (c cutter) mayEndAt(text string, blocks []block, end int) bool {
	b := blocks[sort.Search(len(blocks)-1, func(i int) bool { return blocks[i].end >= end })].trim(text)
	if end == b.end || b.end-b.start <= c.size {
		return end == b.end
	}
	before := text[max(b.start, end-c.size):end]
	after, _, _ := strings.Cut(text[end:min(b.end, end+c.size)], "\n")
	return strings.TrimSpace(after) == "" || len(before)-strings.LastIndexByte(before, '\n')+len(after) > c.size
}
