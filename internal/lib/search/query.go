package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// fragmentWeight is the weight of part of a word; a whole one has 1.
	fragmentWeight = 0.5
	// pieceWeight is lower, because a long word has many pieces.
	pieceWeight = 0.25
	// maxQueryTerms bounds the work for a long query. The heaviest are kept.
	maxQueryTerms = 128
)

type queryTerm struct {
	term   term
	weight float64
	votes  votes
	*postingList
}

// votes decide whether a doc matches at all, whatever its score. Each query term
// in the doc adds its votes, and the doc matches once they reach match.
type votes uint8

const match votes = 2

// termCounts are the terms of a text, each at the highest class it occurs in.
type termCounts map[term]termCount

type termCount struct {
	class class
	lang  language
	times int
}

func countTerms(text string) termCounts {
	counts, isEnglish := termCounts{}, languageOf(text) == english
	tokenize(text, func(t token) {
		if t.class == stop || t.lang != english || isEnglish {
			m := counts[t.term]
			counts[t.term] = termCount{max(m.class, t.class), t.lang, m.times + 1}
		}
	})
	return counts
}

// distinct returns the number of terms of a class. It skips European stems, which
// would count each word twice.
func (counts termCounts) distinct(c class) int {
	n := 0
	for _, m := range counts {
		if m.class == c && m.lang != european {
			n++
		}
	}
	return n
}

// queryTerms returns what a query looks for, not yet weighted by IDF.
func queryTerms(q Query, text termCounts, dates []term) map[term]queryTerm {
	terms := textTerms(text)
	for _, context := range []map[term]queryTerm{earlierTerms(q.Earlier), taskTerms(q.Guide, text.distinct(word))} {
		for t, c := range context {
			if q.Literal {
				c.votes = 0
			}
			terms[t] = queryTerm{weight: terms[t].weight + c.weight, votes: max(terms[t].votes, c.votes)}
		}
	}
	for _, t := range dates {
		terms[t] = queryTerm{weight: 1}
	}
	return terms
}

// textTerms weights the terms of Query.Text. A text with no whole word may match
// by its only n-gram or, with none, by its stop words.
func textTerms(text termCounts) map[term]queryTerm {
	words, grams := text.distinct(word), text.distinct(gram)
	terms := make(map[term]queryTerm, len(text))
	for t, m := range text {
		q := queryTerm{weight: 1 + math.Log(float64(m.times))/2}
		switch m.class {
		case word:
			q.votes = match
		case gram:
			q.votes = match / 2
			if words == 0 && grams == 1 {
				q.votes = match
			}
		case piece:
			q.weight, q.votes = q.weight*pieceWeight, match/2
		case fragment:
			q.weight *= fragmentWeight
		case stop:
			if words+grams > 0 {
				continue
			}
			q.votes = match
		}
		terms[t] = q
	}
	return terms
}

// resolve returns the terms that occur in the corpus, weighted by IDF, heaviest
// first. Scores are summed in this order, so map order cannot affect rounding.
func (c *corpus) resolve(terms map[term]queryTerm) []queryTerm {
	var found []queryTerm
	for t, list := range c.lookup(slices.Collect(maps.Keys(terms))) {
		if list.docs > 0 {
			found = append(found, queryTerm{t, terms[t].weight * c.idf(list.docs), terms[t].votes, list})
		}
	}
	slices.SortFunc(found, func(a, b queryTerm) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.term, b.term))
	})
	return found
}

const (
	// earlierWeight is the weight of a word of the last turn, which is a message
	// and its answer. It halves with each turn before that.
	earlierWeight = 0.2
	// These bound the work for a long conversation.
	maxEarlier      = 8
	maxEarlierBytes = 2000
)

// earlierTerms weights the terms of Query.Earlier.
func earlierTerms(messages []string) map[term]queryTerm {
	terms := map[term]queryTerm{}
	for age := range min(len(messages), maxEarlier) {
		message := messages[len(messages)-1-age]
		counts := countTerms(message[:min(len(message), maxEarlierBytes)])
		maps.DeleteFunc(counts, func(_ term, m termCount) bool { return m.class == stop })
		weight := math.Ldexp(earlierWeight, -age/2)
		for t, q := range textTerms(counts) {
			terms[t] = queryTerm{weight: terms[t].weight + weight*q.weight, votes: max(terms[t].votes, q.votes)}
		}
	}
	return terms
}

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
