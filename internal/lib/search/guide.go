package search

import (
	"maps"
	"math"
)

const (
	// taskWeight is the weight of a word of the role's task (Query.Guide). Next to
	// a good match for the text, docs that match only the task fall below minScore.
	taskWeight = 0.15
	// usualWords is the length of text beyond which the task's weight grows, so
	// that the text does not drown it.
	usualWords = 10.0
	// A task of up to shortTask specific words matches a doc by any one of them.
	// A longer task must share two.
	shortTask = 4
)

// genericWords say how to work and not on what, so they are ignored in a task.
var genericWords = countTerms(`answer question task goal role entry source passage document text board context
	findings result evidence fact information input output item user reply response request draft summary
	write read find use give make say tell show shown list state explain describe summarise summarize
	extract identify check review decide split cite quote report respond help provide include follow
	one two three only every above below relevant best short brief briefly clear clearly concise careful please
	sentence word 질문 답하세요 답변 작성 요약 请 问题 回答 总结 質問 答え 要約 Frage beantworte`)

// taskTerms weights the specific words of a role's task.
func taskTerms(task string, textWords int) map[term]queryTerm {
	specific := countTerms(task)
	maps.DeleteFunc(specific, func(t term, m termCount) bool { return m.class < gram || genericWords[t].times > 0 })
	long := specific.distinct(word) > shortTask
	weight := taskWeight * math.Sqrt(max(1, float64(textWords)/usualWords))
	terms := map[term]queryTerm{}
	for t, m := range specific {
		switch {
		case long && m.lang == european: // or one word would vote twice
			terms[t] = queryTerm{weight: weight}
		case long || m.class == gram:
			terms[t] = queryTerm{weight: weight, votes: match / 2}
		default:
			terms[t] = queryTerm{weight: weight, votes: match}
		}
	}
	return terms
}
