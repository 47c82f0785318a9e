package search

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	englishstem "github.com/blevesearch/snowballstem/english"
	russianstem "github.com/blevesearch/snowballstem/russian"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A language tells English from other Latin-alphabet languages, whose looser
// matching would hurt English. A query is too short to classify, so it uses the
// tokens of both, while each doc indexes only those of its own. European tokens are
// loose forms that stand in for a word which a doc lacks and never add to it, so a
// doc gains nothing from the language that it is taken for.
type language uint8

const (
	anyLanguage language = iota
	english
	european
)

const (
	// sampleBytes is how much of a text decides its language.
	sampleBytes = 240
	// minStem is how many letters stemming must leave.
	minStem = 4
	// pieceLength is the size of the n-grams that find a word in a compound.
	pieceLength = 5
)

// languageOf goes by stop words and umlauts. A tie is English.
func languageOf(text string) language {
	sample := text[:min(len(text), sampleBytes)]
	var seen [european + 1]int
	if hasUmlaut(sample) {
		seen[european]++
	}
	tokenize(sample, func(t token) {
		if t.class == stop {
			seen[t.lang]++
		}
	})
	if seen[european] > seen[english] {
		return european
	}
	return english
}

func hasUmlaut(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && strings.ContainsRune("äöüÄÖÜß\u0308", r) })
}

var germanWord = lazyregexp.New(`(?i)\b(der|die|dem|ein|eine|und|ist|sind|wie|wer|wo|wann|warum|welche[mnrs]?)\b`)

// looksGerman tells German from the other European languages. A question may be too short to have an umlaut.
func looksGerman(text string) bool {
	return hasUmlaut(text) || germanWord.MatchString(text[:min(len(text), sampleBytes)])
}

// derivations are suffixes too common for their n-grams to mean anything. They
// are spelt as they are once the inflection is removed.
var derivations = affixes{suffixes: strings.Fields("ung keit heit schaft lich isch ment"), minStem: minStem}

// europeanTokens cuts off the letters that German and the Romance languages
// inflect with, so that Verträge finds Vertrag and canciones finds canción, and
// adds the pieces by which Vertrag finds Arbeitsvertrag.
func europeanTokens(folded string) []token {
	if strings.ContainsFunc(folded, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	root := folded[:max(len(strings.TrimRight(folded, "aeiomnrs")), min(len(folded), minStem))]
	tokens := []token{{term: europeanField.term(root), class: word, lang: european}}
	root = derivations.strip(root)
	for i := 0; len(root) > pieceLength && i+pieceLength <= len(root); i++ {
		tokens = append(tokens, token{term: europeanField.term(root[i : i+pieceLength]), class: piece, lang: european})
	}
	return tokens
}

// stopWords are the commonest function words, as fold writes them, with the
// language that each indicates. IDF discounts the others, though less sharply.
var stopWords = func() map[string]language {
	words := map[string]language{}
	for lang, set := range map[language]map[string]bool{
		english: setOf(`about after all and any are at be because been before being both but by can could
			did didn do does doesn doing during each for from had has have having he her here hers him his how
			i if into is isn it its just ll many more most much my nor not of or other our re she should
			some such than that the their them then there these they this those to too us ve very wasn we were
			what when where which while who whom whose why with would you your`),
		european: setOf(
			`auch auf aus bei das dass dem der des ein eine einem einen einer eines er es fur haben ich im ist mit
			nach nicht oder sich sie sind uber und vom von wann warum welche welcher welches wer werden wie wir
			wird wo wurde wurden zu zum zur`,
			`au avec dans de del du el en est et il l la las le les los para por que qui se sur un una une y`),
		anyLanguage: setOf(
			`a also am an as d in m me no on s so t was will`,
			`в где и из к как когда кто на не о по с что это`,
			`الي التي الذي ان او اي اين علي عن في كان كانت كم كيف لا ما ماذا متي مع من هذا هذه هل هو هي و`,
			`और कब कहां का कि किस की के कैसे को कौन क्या था थी थे ने पर में यह वह से है हैं`),
	} {
		for w := range set {
			words[w] = lang
		}
	}
	return words
}()

var (
	// falseFriends are stop words only in a text that is not English.
	falseFriends = setOf(`bin con den die hat man par pour son war`)
	// acronyms are not stop words when written like this.
	acronyms = setOf(`US U.S IT WHO UN LA MIT EST`)

	hangulStopWords = setOf(`것 그 그리고 누가 누구 되 된 몇 무슨 무엇 및 뭐 뭐야 수 어느 어디 어떤 어떻게 언제 얼마 얼마나
		왜 이것 있 하 한 할 합 했`)
	hanStopWords = setOf(
		`的 了 是 在 和 吗 嗎 呢 这 這 那 哪 谁 誰 我 你 他 她 它 们 們 何 什么 什麼 多少 怎么 如何 哪里 哪个 哪些 一个`,
		`の は が を に で と も か へ です ます した して する され から まで こと ない いる ある れる った って この その どこ いつ`)
	thaiStopWords = setOf(`ที่ ของ และ ใน เป็น การ ความ ได้ ให้ ไม่ จาก กับ หรือ คือ ว่า นี้ อยู่ อะไร ใคร ไหน เมื่อ อย่างไร เท่าไร`)
)

func setOf(lists ...string) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for w := range strings.FieldsSeq(list) {
			set[w] = true
		}
	}
	return set
}

// stem picks a stemmer by script, since a board does not declare its language.
func stem(folded string) string {
	first, _ := utf8.DecodeRuneInString(folded)
	switch {
	case unicode.Is(unicode.Latin, first):
		return snowball(englishstem.Stem, cmp.Or(irregular[folded], folded))
	case unicode.Is(unicode.Cyrillic, first):
		return snowball(russianstem.Stem, folded)
	case unicode.Is(unicode.Arabic, first):
		return arabicAffixes.strip(folded)
	case unicode.Is(unicode.Devanagari, first):
		return hindiAffixes.strip(folded)
	}
	return folded
}

func snowball(stemmer func(*snowballstem.Env) bool, folded string) string {
	env := snowballstem.NewEnv(folded)
	stemmer(env)
	return env.Current()
}

// affixes make a light stemmer: each is tried once, in order.
type affixes struct {
	prefixes, suffixes []string
	minStem            int // letters that a stem keeps
}

var (
	arabicAffixes = affixes{
		prefixes: strings.Fields("و بال كال فال لل ال"),
		suffixes: strings.Fields("ها هم ان ات ون ين ه ي ا"),
		minStem:  3,
	}
	hindiAffixes = affixes{suffixes: strings.Fields("ं ियो िया ाओ ाए ो े ा ी ि"), minStem: 2}
)

func (a affixes) strip(s string) string {
	for _, prefix := range a.prefixes {
		if rest := strings.TrimPrefix(s, prefix); utf8.RuneCountInString(rest) >= a.minStem {
			s = rest
		}
	}
	for _, suffix := range a.suffixes {
		if rest := strings.TrimSuffix(s, suffix); utf8.RuneCountInString(rest) >= a.minStem {
			s = rest
		}
	}
	return s
}

// irregular maps common English forms that no stemmer can undo to their base.
// A question asks "when did she buy", and the answer says "bought". Forms that
// are also other words (left, saw, found) are here when the verb is the likelier.
var irregular = func() map[string]string {
	bases := map[string]string{}
	for _, family := range strings.Fields(`
		become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought catch:caught
		child:children choose:chose:chosen come:came draw:drew:drawn drive:drove:driven eat:ate:eaten
		fall:fell:fallen feel:felt fight:fought find:found fly:flew:flown forget:forgot:forgotten get:got:gotten
		give:gave:given go:goes:went:gone grow:grew:grown hear:heard hold:held keep:kept know:knew:known lead:led
		leave:left lose:lost make:made man:men meet:met pay:paid ride:rode run:ran say:said see:saw:seen
		sell:sold send:sent sing:sang:sung speak:spoke:spoken spend:spent steal:stole:stolen take:took:taken
		teach:taught tell:told think:thought throw:threw:thrown win:won woman:women write:wrote:written`) {
		forms := strings.Split(family, ":")
		for _, form := range forms[1:] {
			bases[form] = forms[0]
		}
	}
	return bases
}()
