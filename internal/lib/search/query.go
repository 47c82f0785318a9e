package search

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

const (
	// fragmentWeight is the weight of part of a word; a whole one has 1.
	fragmentWeight = 0.5
	// pieceWeight is the most that a piece weighs. Those of one word never weigh more than it.
	pieceWeight = 0.25
	// maxQueryTerms bounds the work for a long query. The heaviest are kept.
	maxQueryTerms = 128
)

// A wantedTerm is what a query asks of a term, whatever the corpus.
type wantedTerm struct {
	weight float64
	votes  votes
	closer closerForms
}

type wantedTerms = flatMap[term, wantedTerm]

// A queryTerm is a wanted term that the corpus has.
type queryTerm struct {
	term   term
	weight float64 // with its IDF
	votes  votes
	postingList
	unless []postingList // of the closer forms: the term does not count in their docs
}

// closerForms are the terms that a loose form stands in for: its word and, for a
// piece, the word's European stem. They are zero for any other term.
type closerForms [2]term

// join adds another occurrence of the term in a query.
func (w *wantedTerm) join(other wantedTerm) {
	*w = wantedTerm{w.weight + other.weight, max(w.votes, other.votes), cmp.Or(w.closer, other.closer)}
}

// votes decide whether a doc matches at all, whatever its score. Each query term
// in the doc adds its votes, and the doc matches once they reach match.
type votes uint8

const match votes = 2

// termCounts are the terms of a text, each at the highest class it occurs in.
type termCounts struct{ flatMap[term, termCount] }

type termCount struct {
	class  class
	lang   language
	times  int
	closer closerForms
}

func countTerms(text string) *termCounts {
	counts, isEnglish := new(termCounts), languageOf(text) == english
	counts.reserve(min(len(text)/2, 1024))
	var forms closerForms // of the word being read, so far
	tokenize(text, func(t token) {
		if t.class != stop && t.lang == english && !isEnglish {
			return
		}
		m := counts.at(t.term)
		m.class, m.lang, m.times = max(m.class, t.class), t.lang, m.times+1
		switch {
		case t.class == piece:
			m.closer = forms
		case t.class == word && t.lang == european:
			m.closer, forms[1] = forms, t.term
		case t.class == word:
			forms = closerForms{t.term}
		}
	})
	return counts
}

// distinct returns the number of terms of a class. It skips European stems, which
// would count each word twice.
func (counts *termCounts) distinct(c class) int {
	n := 0
	for _, m := range counts.all() {
		if m.class == c && m.lang != european {
			n++
		}
	}
	return n
}

// without returns the counts of the terms that drop does not report.
func (counts *termCounts) without(drop func(term, *termCount) bool) *termCounts {
	kept := new(termCounts)
	kept.reserve(len(counts.keys))
	for t, m := range counts.all() {
		if !drop(t, m) {
			*kept.at(t) = *m
		}
	}
	return kept
}

// queryTerms returns what a query looks for, not yet weighted by IDF.
func queryTerms(q Query, text *termCounts, dates []term) *wantedTerms {
	terms := textTerms(text)
	for _, context := range []*wantedTerms{earlierTerms(q.Earlier), taskTerms(q.Guide, text.distinct(word))} {
		for t, w := range context.all() {
			if q.Literal {
				w.votes = 0
			}
			terms.at(t).join(*w)
		}
	}
	for _, t := range dates {
		*terms.at(t) = wantedTerm{weight: 1}
	}
	return terms
}

// textTerms weights the terms of Query.Text. A text with no whole word may match
// by its only n-gram or, with none, by its stop words.
func textTerms(text *termCounts) *wantedTerms {
	words, grams := text.distinct(word), text.distinct(gram)
	terms := new(wantedTerms)
	terms.reserve(len(text.keys))
	pieces := map[closerForms]float64{}
	for _, m := range text.all() {
		if m.class == piece {
			pieces[m.closer]++
		}
	}
	for t, m := range text.all() {
		q := wantedTerm{weight: 1, closer: m.closer}
		if m.times > 1 {
			q.weight += math.Log(float64(m.times)) / 2
		}
		switch m.class {
		case word:
			q.votes = match
		case gram:
			q.votes = match / 2
			if words == 0 && grams == 1 {
				q.votes = match
			}
		case piece:
			q.weight, q.votes = q.weight*min(pieceWeight, 1/pieces[m.closer]), match/2
		case fragment:
			q.weight *= fragmentWeight
		case stop:
			if words+grams > 0 {
				continue
			}
			q.votes = match
		}
		*terms.at(t) = q
	}
	return terms
}

// resolve returns up to limit of the terms that occur in the corpus, weighted by IDF, heaviest
// first. Scores are summed in this order, so the order of the query cannot affect rounding.
func (c *corpus) resolve(wanted *wantedTerms, limit int) []queryTerm {
	lists := c.lookup(wanted.keys)
	listOf := func(t term) postingList {
		if i := wanted.index(t); i >= 0 {
			return lists[i]
		}
		return postingList{}
	}
	type weighted struct {
		at     int // in wanted
		weight float64
	}
	found := make([]weighted, 0, len(lists))
	for i, w := range wanted.values {
		if lists[i].docs > 0 {
			// Only European docs have loose forms, so among English ones all would seem rare.
			docs := max(lists[i].docs, listOf(w.closer[0]).docs, listOf(w.closer[1]).docs)
			found = append(found, weighted{i, w.weight * c.idf(docs)})
		}
	}
	slices.SortFunc(found, func(a, b weighted) int {
		if a.weight != b.weight {
			return cmp.Compare(b.weight, a.weight)
		}
		return cmp.Compare(wanted.keys[a.at], wanted.keys[b.at])
	})

	terms := make([]queryTerm, min(len(found), limit))
	for i, f := range found[:len(terms)] {
		w := wanted.values[f.at]
		terms[i] = queryTerm{term: wanted.keys[f.at], weight: f.weight, votes: w.votes, postingList: lists[f.at]}
		for _, form := range w.closer {
			if list := listOf(form); list.docs > 0 {
				terms[i].unless = append(terms[i].unless, list)
			}
		}
	}
	return terms
}

const (
	// earlierWeight is the weight of a word of the last turn, which is a message
	// and its answer. It halves with each turn before that.
	earlierWeight = 0.15
	// maxEarlierBytes bounds the work for a long message.
	maxEarlierBytes = 2000
)

// earlierTerms weights the terms of Query.Earlier.
func earlierTerms(messages []string) *wantedTerms {
	terms := new(wantedTerms)
	for age := range len(messages) {
		message := messages[len(messages)-1-age]
		counts := countTerms(message[:min(len(message), maxEarlierBytes)]).without(func(_ term, m *termCount) bool { return m.class == stop })
		weight := math.Ldexp(earlierWeight, -age/2)
		for t, w := range textTerms(counts).all() {
			w.weight *= weight
			terms.at(t).join(*w)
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
var genericWords = sync.OnceValue(func() *termCounts {
	return countTerms(`answer question task goal role entry source passage document text board context
	findings result evidence fact information input output item user reply response request draft summary
	write read find use give make say tell show shown list state explain describe summarise summarize
	extract identify check review decide split cite quote report respond help provide include follow
	one two three only every above below relevant best short brief briefly clear clearly concise careful please
	sentence word 질문 답하세요 답변 작성 요약 请 问题 回答 总结 質問 答え 要約 Frage beantworte`)
})

// taskTerms weights the specific words of a role's task.
func taskTerms(task string, textWords int) *wantedTerms {
	specific := countTerms(task).without(func(t term, m *termCount) bool { return m.class < gram || genericWords().has(t) })
	long := specific.distinct(word) > shortTask
	weight := taskWeight * math.Sqrt(max(1, float64(textWords)/usualWords))
	terms := new(wantedTerms)
	for t, m := range specific.all() {
		q := wantedTerm{weight: weight, closer: m.closer}
		switch {
		case long && m.lang == european: // or one word would vote twice
		case long || m.class == gram:
			q.votes = match / 2
		default:
			q.votes = match
		}
		*terms.at(t) = q
	}
	return terms
}
