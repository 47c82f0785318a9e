package search

import (
	"maps"
	"math"
)

const (
	// guideWeight is the worth of a word of the guide beside one of the text.
	// It is low enough that, beside a good match, the guide's own are too faint to keep.
	guideWeight = 0.15
	// usualText is the number of words beyond which a text would drown the
	// guide, so the guide's weight grows with it.
	usualText = 10.0
	// shortGuide is the most specific words a guide can have for any one of
	// them to make a match. A longer guide must share two with a doc.
	shortGuide = 4
)

// taskWords say how to work and not on what, so a guide finds nothing by them.
var taskWords = mentionsIn(`answer question task goal role entry source passage document text board context
	findings result evidence fact information input output item user reply response request draft summary
	write read find use give make say tell show shown list state explain describe summarise summarize
	extract identify check review decide split cite quote report respond help provide include follow
	one two three only every above below relevant best short brief briefly clear clearly concise careful please
	sentence word 질문 답하세요 답변 작성 요약 请 问题 回答 总结 質問 答え 要約 Frage beantworte`)

// guideClues returns the specific words of a role's standing task, weighed
// against a text of so many words.
func guideClues(guide string, textWords int) map[term]clue {
	specific := mentionsIn(guide)
	maps.DeleteFunc(specific, func(t term, m mention) bool { return m.class < gram || taskWords[t].times > 0 })
	long := specific.count(word) > shortGuide
	weight := guideWeight * math.Sqrt(max(1, float64(textWords)/usualText))
	clues := map[term]clue{}
	for t, m := range specific {
		switch {
		case long && m.tongue == european: // or one word would vote twice
			clues[t] = clue{weight: weight}
		case long || m.class == gram:
			clues[t] = clue{weight: weight, votes: match / 2}
		default:
			clues[t] = clue{weight: weight, votes: match}
		}
	}
	return clues
}
