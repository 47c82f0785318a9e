package search

// tokenizeHangul emits the syllables and syllable pairs of one Korean word.
// Particles and endings attach at the back, so the first pair stands for the
// word, and finds 작업 in 작업을 and 공동작업 alike. The later pairs are as
// likely to be grammar (습니다), so they only reorder.
func tokenizeHangul(run string, emit func(token)) {
	if stopWords[run] || particles[run] != 0 {
		emit(token{term: fragmentSpace.term(run), class: stop})
		return
	}
	syllables := split(run)
	head, tail := syllables.slice(0, 1), syllables.slice(1, syllables.len())
	if tail == "" || particles[tail]&endingOf(head) != 0 {
		emit(token{term: wordSpace.term(head), class: word})
	}
	for i := range syllables.len() {
		emit(token{term: fragmentSpace.term(syllables.slice(i, i+1)), class: fragment})
		if i+2 <= syllables.len() {
			t := token{term: wordSpace.term(syllables.slice(i, i+2)), class: fragment}
			if i == 0 {
				t.class = word
			}
			emit(t)
		}
	}
}

// An ending is the last sound of a syllable, which selects a particle's form.
// It tells 돈과 (money and) from 사과 (apple).
type ending uint8

const (
	vowel ending = 1 << iota
	consonant
)

func endingOf(syllable string) ending {
	const firstSyllable, finals = '가', 28
	if ([]rune(syllable)[0]-firstSyllable)%finals == 0 {
		return vowel
	}
	return consonant
}

// particles maps what may follow a noun to the endings it follows.
var particles = func() map[string]ending {
	forms := map[string]ending{}
	for after, list := range map[ending]string{
		vowel:             "는 를 가 와 랑 나 다 라는 예요 였다",
		consonant:         "은 을 이 과 이랑 이나 이다 이라는 이에요 이었다 으로 으로는",
		vowel | consonant: "의 에 도 만 로 에서 에는 에도 에서는 에게 부터 까지 보다 처럼 입니다 들 들은 들을 들이",
	} {
		for particle := range setOf(list) {
			forms[particle] = after
		}
	}
	return forms
}()
