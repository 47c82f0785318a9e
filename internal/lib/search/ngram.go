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
			usual := fragment
			if n == 4 {
				usual = gram
			}
			emit(text.gram(i, n, stops, usual))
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

// tokenizeHangul emits the syllables and syllable pairs of one Korean word.
// Particles and endings attach at the back, and most nouns are built of pairs,
// so the pairs of the stem find 작업 in 작업을 and in 공동작업 alike.
func tokenizeHangul(run string, emit func(token)) {
	text := split(run)
	stem, sure := stemLength(text)
	_, isSuffix := suffixes[run] // as after a Latin word: API를
	if isSuffix || hangulStopWords[run] || sure && hangulStopWords[text.slice(0, stem)] {
		emit(token{term: stopField.term(run), class: stop})
		return
	}
	if stem == 1 {
		head := token{term: wordField.term(text.slice(0, 1)), class: gram}
		if sure {
			head.class = word
		}
		emit(head)
	}
	for i := range text.len() {
		emit(token{term: fragmentField.term(text.slice(i, i+1)), class: fragment})
		if i+2 > text.len() {
			break
		}
		pair := token{term: wordField.term(text.slice(i, i+2)), class: gram}
		switch {
		case i == 0 || i == 2 && stem == 4:
			pair.class = word
		case i+2 > stem:
			pair.class = fragment
		}
		emit(pair)
	}
}

// stemLength returns how many syllables precede the longest suffix, and whether
// that is surely a suffix.
func stemLength(text characters) (n int, sure bool) {
	for n = max(text.len()-maxSuffix, 1); n < text.len(); n++ {
		if s := suffixes[text.slice(n, text.len())]; s.after&soundOf(text.slice(n-1, n)) != 0 {
			return n, !s.ambiguous
		}
	}
	return text.len(), true
}

// A sound is how a syllable ends, which selects the form of a particle. It
// tells 돈과 (money and) from 사과 (apple).
type sound uint8

const (
	vowel sound = 1 << iota
	consonant
)

func soundOf(syllable string) sound {
	const firstSyllable, finals = '가', 28
	if ([]rune(syllable)[0]-firstSyllable)%finals == 0 {
		return vowel
	}
	return consonant
}

// A suffix is a particle or a verb ending.
type suffix struct {
	after     sound
	ambiguous bool // ends many nouns as well: 회의, 속도
}

const maxSuffix = 4

var suffixes = func() map[string]suffix {
	forms := map[string]suffix{}
	for s, list := range map[suffix]string{
		{after: vowel}:     `를 가 와 랑 라는 예요 였다`,
		{after: consonant}: `은 을 이 과 이랑 이나 이라는 이에요 이었다 으로 으로는`,
		{after: vowel | consonant}: `는 에 에서 에는 에도 에서는 에게 부터 까지 보다 처럼 들은 들을 들이
			이다 입니다 입니까 인가 인가요 나요 어요 는가 었다 았다 니다 습니다 습니까 었습니다 았습니다
			하는 하고 하다 한다 했다 하였다 합니다 했습니다 했나요 하세요 해요 되는 된다 되었다 됩니다`,
		{after: vowel | consonant, ambiguous: true}: `의 도 로 만 다`,
	} {
		for form := range setOf(list) {
			forms[form] = s
		}
	}
	return forms
}()
