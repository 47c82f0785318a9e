package search

import "strings"

// stopWords are the commonest function words, as fold writes them. Every list
// applies to every text, so a word that means something in English (die, war,
// son) is left out. In other languages rarity does the same job, less sharply.
var stopWords = setOf(
	// English
	`a about after all also am an and any are as at be because been before being both but by can could
	d did didn do does doesn doing during each for from had has have having he her here hers him his how
	i if in into is isn it its just ll m many me more most much my no nor not of on or other our
	re s she should so some such t than that the their them then there these they this those to too
	us ve very was wasn we were what when where which while who whom whose why will with would you your`,
	// German
	`auch auf aus bei das dass dem den der des ein eine einem einen einer eines er es fur ich im ist
	mit nach nicht oder sich sie sind und vom von wann warum welche welcher welches wer werden wie wird wo
	wurde wurden zu zum zur`,
	// French and Spanish
	`au avec dans de del du el en est et il l la las le les los para por que qui se sur un una une y`,
	// Russian
	`в где и из к как когда кто на не о по с что это`,
	// Arabic
	`الي التي الذي ان او اي اين علي عن في كان كانت كم كيف لا ما ماذا متي مع من هذا هذه هل هو هي و`,
	// Hindi
	`और कब का कि किस की के कैसे को कौन क्या था थी थे ने पर में यह वह से है हैं`,
	// Korean
	`것 것은 그 그리고 누가 누구 누구인가 몇 무슨 무엇 무엇을 무엇인가 무엇인가요 무엇입니까 및 뭐야 수
	어느 어디 어디에 어디인가 어떤 어떻게 언제 언제인가 얼마나 왜 있는 있다 있습니다 하는 한다 합니다 했다`,
)

var (
	hanStopWords  = setOf(`的 了 是 在 和 吗 嗎 呢 这 這 那 哪 谁 誰 我 你 他 她 它 们 們 何 什么 什麼 多少 怎么 如何 哪里 哪个 哪些 一个`)
	thaiStopWords = setOf(`ที่ ของ และ ใน เป็น การ ความ ได้ ให้ ไม่ จาก กับ หรือ คือ ว่า นี้ อยู่ อะไร ใคร ไหน เมื่อ อย่างไร เท่าไร`)
)

func setOf(lists ...string) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for _, w := range strings.Fields(list) {
			set[w] = true
		}
	}
	return set
}
