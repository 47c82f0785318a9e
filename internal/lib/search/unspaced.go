package search

import "unicode"

// Chinese, Japanese and Thai put no spaces between words, so they are indexed
// by n-grams. Stop words are the only word boundaries known without a
// dictionary: an n-gram that touches one is a mere fragment, and one that
// fills the whole gap between two is surely a word.

// tokenizeHan emits the characters and character pairs of Chinese or Japanese.
// Japanese also changes alphabet between words, which gives more boundaries.
func tokenizeHan(run string, emit func(token)) {
	text, runes := split(run), []rune(run)
	stops := text.stopMask(hanStopWords, 2)
	isHan := func(i int) bool { return 0 <= i && i < len(runes) && unicode.Is(unicode.Han, runes[i]) }
	for i := range runes {
		one := text.gram(i, 1, stops, fragment)
		switch {
		case one.class == stop || len(runes) == 1:
		case !isHan(i): // one kana is only a sound
			one.class = fragment
		case !isHan(i-1) && !isHan(i+1):
			one.class = word
		}
		emit(one)

		switch {
		case i+1 == len(runes):
		case isHan(i) && isHan(i+1):
			emit(text.gram(i, 2, stops, word))
		case isHan(i) || isHan(i+1):
			emit(text.gram(i, 2, stops, fragment))
		default:
			emit(text.gram(i, 2, stops, gram))
		}
	}
}

// tokenizeThai emits the 2-, 3- and 4-grams of Thai, Lao, Khmer or Burmese.
func tokenizeThai(run string, emit func(token)) {
	text := split(run)
	stops := text.stopMask(thaiStopWords, 7)
	for i := range text.len() {
		for n := 2; n <= 4 && i+n <= text.len(); n++ {
			if n < 4 {
				emit(text.gram(i, n, stops, fragment))
			} else {
				emit(text.gram(i, n, stops, gram))
			}
		}
	}
}

// characters is a string that can be sliced by character without copying.
type characters struct {
	text   string
	bounds []int
}

func split(text string) characters {
	bounds := make([]int, 0, len(text)/3+1)
	for i := range text {
		bounds = append(bounds, i)
	}
	return characters{text, append(bounds, len(text))}
}

func (c characters) len() int { return len(c.bounds) - 1 }

func (c characters) slice(from, to int) string { return c.text[c.bounds[from]:c.bounds[to]] }

// stopMask marks the characters covered by stop words of at most longest characters.
func (c characters) stopMask(stopWords map[string]bool, longest int) []bool {
	covered := make([]bool, c.len())
	for from := range covered {
		for to := from + 1; to <= min(from+longest, c.len()); to++ {
			if stopWords[c.slice(from, to)] {
				for i := from; i < to; i++ {
					covered[i] = true
				}
			}
		}
	}
	return covered
}

// gram returns the token of the n characters at i. Its class is usual, unless
// stop words overlap it or bound it on both sides.
func (c characters) gram(i, n int, stops []bool, usual class) token {
	t := token{term: wordField.term(c.slice(i, i+n)), class: usual}
	covered := 0
	for _, isStop := range stops[i : i+n] {
		if isStop {
			covered++
		}
	}
	switch {
	case covered == n:
		t.class = stop
	case covered > 0:
		t.class = fragment
	case (i == 0 || stops[i-1]) && (i+n == c.len() || stops[i+n]):
		t.class = word
	}
	return t
}
