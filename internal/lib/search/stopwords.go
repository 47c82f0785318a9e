package search

import "strings"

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
