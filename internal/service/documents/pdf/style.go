package pdf

import (
	"slices"
	"strings"
)

// waist is the band through which a line strikes the piece out. An underline passes below it.
func (p piece) waist() span { return span{p.baseline - 0.5*p.size, p.baseline - 0.14*p.size} }

// markStruck marks the pieces that are struck out, and returns the horizontal rules that do
// something else.
func markStruck(p page) (others rules) {
	crossing := make([]int, len(p.pieces))
	crossed := map[int]span{} // the text that each rule passes through, and a margin
	hasWord := map[int]bool{}
	for i, piece := range p.pieces {
		core := piece.x.grow(-0.45 * piece.x.length())
		p.pieces[i].style.Struck = p.strikeOuts.find(piece.y, core) >= 0
		if crossing[i] = p.horizontal.find(piece.waist(), core); crossing[i] < 0 || piece.askew {
			crossing[i] = -1
			continue
		}
		reach := piece.x.grow(2 * piece.size)
		if known, ok := crossed[crossing[i]]; ok {
			reach = reach.union(known)
		}
		crossed[crossing[i]] = reach
		hasWord[crossing[i]] = hasWord[crossing[i]] || piece.isLetter() || piece.isDigit()
	}
	// A line that runs on far past the text belongs to a chart or a table.
	strikes := func(i int) bool {
		return hasWord[i] && crossed[i].union(p.horizontal[i].along) == crossed[i]
	}
	for i := range p.pieces {
		p.pieces[i].style.Struck = p.pieces[i].style.Struck || strikes(crossing[i])
	}
	for i, r := range p.horizontal {
		if !strikes(i) {
			others = append(others, r)
		}
	}
	return others
}

// markScripts marks raised and lowered text, and takes out the line ends that PDFium puts around it.
func markScripts(pieces []piece) {
	for i, previous := 1, 0; i < len(pieces); i++ {
		if pieces[i].isSpace() {
			continue
		}
		base, p := pieces[previous], &pieces[i]
		previous = i
		rise, gap := base.baseline-p.baseline, p.x.lo-base.x.hi
		if p.askew || !near(gap, 0, 0.6*max(base.size, p.size)) {
			continue
		}
		inScript := base.style.Raised || base.style.Lowered
		touches, smaller := gap < 0.15*base.size, p.size < 0.9*base.size
		joinsNumber := endsInDigit(base.text) && p.size < 1.05*base.size && (p.isDigit() || strings.ContainsRune("-−+", firstRune(p.text)))
		switch {
		case inScript && near(rise, 0, 0.1*p.size):
			p.style.Raised, p.style.Lowered = base.style.Raised, base.style.Lowered
		case inScript && near(rise, 0, p.size): // back on the line
			if p.before = " "; touches {
				p.before = ""
			}
		case !touches || !smaller && !joinsNumber:
		case span{0.2 * base.size, 0.8 * base.size}.contains(rise):
			p.style.Raised, p.before = true, ""
		case span{0.1 * base.size, 0.6 * base.size}.contains(-rise):
			p.style.Lowered, p.before = true, ""
		}
	}
}

// endLines adds the line ends that PDFium leaves out, as it does between short lines.
func endLines(pieces []piece) {
	for i := 1; i < len(pieces); i++ {
		above, p := pieces[i-1], &pieces[i]
		if !strings.Contains(p.before, "\n") && !p.askew && !above.broken && !near(above.baseline, p.baseline, 0.8*max(above.size, p.size)) {
			p.before = "\n"
		}
	}
}

// joinFractions writes each stacked fraction as one piece, such as "1/2".
func joinFractions(pieces []piece, bars rules) (joined []piece) {
	done := 0
	for i := 1; i < len(pieces); i++ {
		start, end, ok := fractionAt(pieces[done:], i-done, bars)
		if !ok {
			continue
		}
		start, end = start+done, end+done
		f := pieces[start]
		for _, p := range pieces[start:end] {
			f.x = f.x.union(p.x)
		}
		f.text, f.before = term(pieces[start:i])+"/"+term(pieces[i:end]), "\n"
		if start > 0 && isBeside(pieces[start-1], pieces[i-1], pieces[i], f.x) {
			f.before, f.baseline, f.y = " ", pieces[start-1].baseline, pieces[start-1].y
		}
		if end < len(pieces) && isBeside(pieces[end], pieces[i-1], pieces[i], f.x) {
			pieces[end].before, f.baseline, f.y = " ", pieces[end].baseline, pieces[end].y
		}
		joined = append(append(joined, pieces[done:start]...), f)
		done, i = end, end
	}
	return append(joined, pieces[done:]...)
}

// fractionAt returns the extent of the fraction whose denominator starts at pieces[i].
func fractionAt(pieces []piece, i int, bars rules) (start, end int, ok bool) {
	above, below := pieces[i-1], pieces[i]
	if drop := below.baseline - above.baseline; drop < 0.6*above.size || drop > 2.2*above.size {
		return 0, 0, false
	}
	found := bars.find(span{above.baseline, below.waist().lo}, above.x)
	if found < 0 {
		return 0, 0, false
	}
	bar := bars[found].along
	onBar := func(p, level piece) bool {
		return bar.grow(1).contains(p.x.middle()) && near(p.baseline, level.baseline, 0.5*level.size)
	}
	var width span
	for start, width = i, above.x; start > 0 && onBar(pieces[start-1], above); start-- {
		width = width.union(pieces[start-1].x)
	}
	for end = i; end < len(pieces) && onBar(pieces[end], below); end++ {
		width = width.union(pieces[end].x)
	}
	// Only the text around it tells a fraction from an underlined number above another.
	inLine := start > 0 && isBeside(pieces[start-1], above, below, bar) || end < len(pieces) && isBeside(pieces[end], above, below, bar)
	return start, end, start < i && i < end && inLine && near(bar.length(), width.length(), above.size)
}

// isBeside reports whether p is in the line of text that holds a fraction.
func isBeside(p, above, below piece, fraction span) bool {
	return between(above.baseline, below.baseline).grow(-0.1*p.size).contains(p.baseline) && p.x.gap(fraction) < 1.5*p.size
}

// term writes a numerator or a denominator.
func term(pieces []piece) string {
	pieces = slices.Clone(pieces)
	markScripts(pieces)
	text := strings.Join(strings.Fields(textOf(pieces)), " ")
	if strings.ContainsAny(text, " +-−") {
		return "(" + text + ")"
	}
	return text
}
