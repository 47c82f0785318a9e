package output

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

const (
	idPattern = `(e\d+|E[1-9]\d*)\b`
	// label is "source" and its like, in the languages that models most often answer in.
	label = `(?i:\b(?:sources?|src|ref(?:erence)?s?|cit(?:e[sd]?|ations?)|quellen?|fuentes?|font(?:es?|i)|bron(?:nen)?|kaynak|sumber|nguồn)\b|` +
		`źródł[oa]|источники?|джерел[оа]|[来來]源|出[处處典]|[参參][考照]|引用|출처|근거|참[고조]|(?:ال)?مصدر|स्रोत)`
	tagName = `(?i:cite|citation|ref|source|sup)`
	// lastSquare is the highest id that is also a square in chess, or a usual name for a vector.
	lastSquare = 8
)

var (
	// place matches code, and each place where a citation may stand, with its inside as the one group that is set.
	place = lazyregexp.New(CodeSpan.String() + `|(?-s:` + strings.Join([]string{
		`\[\[([^\[\]\n]*)\]\]`, `\\\[([^\[\]\n]*)\\\]`, `\[([^\[\]\n]*)\]`,
		`[【［〔〖⟦《]([^\[\]【［〔〖⟦《】］〕〗⟧》\n]*)[】］〕〗⟧》]`, `\x{e200}([^\x{e200}\x{e201}]*)\x{e201}`, `\\cite[pt]?\{([^{}\n]*)\}`,
		`<` + tagName + `>([^<\[【［\n]*)</` + tagName + `>`,
		`[(（{<⟨〈]([^\[\]【［()（）{}<>⟨⟩〈〉\n]*)[)）}>⟩〉]`,
		`(` + label + `\**[:：][* ]*e\d+\b(?:(?:[,;、] ?|,? and )e\d+\b)*)`,
	}, "|") + `)`)
	// citingTag matches a tag with its ids in an attribute, and the claim that it may enclose.
	citingTag = lazyregexp.New(CodeSpan.String() + `|<` + tagName + ` \w+=["']?(\s*e\d+[^"'<>/]*)["']?\s*/?>(?:([^<]*)</` + tagName + `>)?`)

	// word matches an id or a range of them, and else any word, so that 1e5, a/e5 and e5.txt are no ids.
	word = lazyregexp.New(`"\w+"|\w+\.[a-df-z]\w*|` + idPattern + `(?:(?:(?: ?[-–—~] ?| to |\.\.+)[eE]|[-–])(\d+)\b)?|\w+(?:[./-]\w+)*`)
	// filler matches what a citation may hold beside its ids and lose: labels, joining words and places in the source.
	filler = lazyregexp.New(label + `=?|†[^,;]*|(?i:\b(?:see|also|cf|and|und|et|y|ids?|entry|entries|passages?|doc(?:ument)?s?)\b=?|` +
		`(?:\b(?:pp?|pages?|lines?|l|para|paragraph|sec|section)\.? ?|[§¶:] ?)\d[\d.]*(?:[-–]L?\d+)?)|[和与及と와과и\s\pZ\p{Co}(),;:.&/|^#@*_` + "`" + `，；：、]`)
	labelFirst = lazyregexp.New(label + `[\s\pP=]*[eE]\d`)
	idFirst    = lazyregexp.New(`^(?:[^:：]*[:：])?\s*e\d`)
	formula    = lazyregexp.New(`e\d+ ?[=+]|[=+] ?e\d`)
	clauseEnd  = lazyregexp.New(`^ ?(?:[.,;:!?。，；、|(（\r\n]|$)`)
)

// How sure it is that a mark is a citation, and not ordinary text.
type certainty int

const (
	ordinary certainty = iota // f(e1), vitamin (E1)
	possible                  // (e4)
	likely                    // (e12), [E1], [Lähde: e1]
	certain                   // 【e1】, [^e1], (source: e1)
)

// A mark is a place in a text that holds ids.
type mark struct {
	start, end int
	ids        []string
	usual      string // what it becomes if it is a citation
	certainty
}

// RewriteCitations puts the citations in a model's text into the form [e1], which is
// the only one that is counted, checked, exported and linked. It leaves code alone.
//
// Ordinary text has marks that look the same, so a doubtful one is settled by the
// entries that the model was shown, and by whether it was asked to cite them.
func RewriteCitations(text string, shown []bb.Entry, asked bool) string {
	if !mayHoldID(text) { // which spares the slow patterns
		return text
	}
	text = citingTag.ReplaceAllStringFunc(text, func(tag string) string {
		if parts := citingTag.FindStringSubmatch(tag); parts[1] != "" {
			return strings.TrimSpace(parts[2] + " 【" + parts[1] + "】")
		}
		return tag
	})
	var rewritten strings.Builder
	done := 0
	for _, m := range citationsIn(text, view.Citable(shown), func() map[string]bool { return termsOf(shown) }, asked) {
		rewritten.WriteString(text[done:m.start] + m.usual)
		done = m.end
	}
	return rewritten.String() + text[done:]
}

// mayHoldID reports whether a digit follows an e anywhere in the text.
func mayHoldID(text string) bool {
	text = narrow(text)
	for i := 1; i < len(text); i++ {
		if '0' <= text[i] && text[i] <= '9' && text[i-1]|0x20 == 'e' {
			return true
		}
	}
	return false
}

// citationsIn returns the marks of a text that are citations, in order.
func citationsIn(text string, citable []bb.EntryID, termsOfSources func() map[string]bool, asked bool) []mark {
	marks := findMarks(text, citable)
	if slices.ContainsFunc(marks, func(m mark) bool { return m.certainty != certain }) {
		// A name that the sources use themselves is a term of their subject.
		terms := termsOfSources()
		marks = slices.DeleteFunc(marks, func(m mark) bool {
			return m.certainty != certain && slices.ContainsFunc(m.ids, func(id string) bool { return terms[id] })
		})
	}
	namesSources := func(m mark) bool {
		ids, ok := parseIDs(m.ids)
		return ok && !slices.ContainsFunc(ids, func(id bb.EntryID) bool { return !slices.Contains(citable, id) })
	}
	// One possible mark that is clearly used as a citation shows that the others are too.
	noOtherWay := !slices.ContainsFunc(marks, func(m mark) bool { return m.certainty == certain })
	citesSo := asked && slices.ContainsFunc(marks, func(m mark) bool {
		return m.certainty == possible && namesSources(m) && (noOtherWay || clauseEnd.MatchString(text[m.end:]))
	})

	return slices.DeleteFunc(marks, func(m mark) bool {
		code := m.ids[0][0] == 'E' && len(m.ids[0]) >= len("E501") // as linters and compilers number their errors
		cites := m.certainty == certain || m.certainty == likely && (asked && !code || namesSources(m)) || m.certainty == possible && citesSo
		return !cites
	})
}

// findMarks returns the marks that may be citations, in order.
func findMarks(text string, citable []bb.EntryID) (marks []mark) {
	for _, at := range place.FindAllStringSubmatchIndex(text, -1) {
		group := 2 + slices.IndexFunc(at[2:], func(index int) bool { return index >= 0 })
		if group < 2 {
			continue // code
		}
		m := mark{start: at[0], end: at[1]}
		whole, opening, inside := text[m.start:m.end], text[m.start:at[group]], narrow(text[at[group]:at[group+1]])
		var marked, rest string
		if m.ids, marked, rest = readIDs(inside, citable); m.ids == nil {
			continue
		}
		wordy := filler.ReplaceAllString(rest, "") != "" && !strings.Contains(inside, "†")
		switch {
		case prose.Citation.FindString(whole) == whole:
			m.certainty, m.usual = certain, whole
			marks = append(marks, m)
			continue
		case wordy && (formula.MatchString(inside) || strings.HasPrefix(text[m.end:], "(")):
			continue // a formula, or the text of a link
		case opening == "":
			m.usual = marked
		case wordy:
			m.usual = "(" + marked + ")"
		default:
			m.usual = usualForm(m.ids)
		}
		if m.certainty = m.judge(text[:m.start], opening, inside, wordy); m.certainty != ordinary {
			marks = append(marks, m)
		}
	}
	return marks
}

var (
	// Round and other brackets that ordinary text uses more often than citations do.
	softOpening = lazyregexp.New(`^[(（{<⟨〈]?$`)
	// A bracket that code uses for a call or an index, straight after a name.
	codeOpening = lazyregexp.New(`^\w(?:[({<]|\[\[?)$`)
)

// judge goes by a mark's form alone. It is wordy if it has more than ids and filler.
func (m mark) judge(before, opening, inside string, wordy bool) certainty {
	capital := slices.ContainsFunc(m.ids, func(id string) bool { return id[0] == 'E' })
	labelled, soft := labelFirst.MatchString(inside), softOpening.MatchString(opening)
	attached := codeOpening.MatchString(before[max(len(before)-1, 0):]+opening) && !strings.HasPrefix(inside, "^")
	ids, ok := parseIDs(m.ids)
	switch {
	case labelled && (capital && soft || opening == ""): // (ref: E12), or Source: e1 in no brackets
		return likely
	case labelled && (!attached || !strings.Contains(inside, "=")): // but not f(source=e1)
		return certain
	case soft && attached, capital && (soft || wordy): // f(e1), (E330)
		return ordinary
	case attached: // a[E1]
		return possible
	case !soft && !capital && !wordy:
		return certain
	case !soft && (!wordy || idFirst.MatchString(inside)), !ok, slices.Max(ids) > lastSquare:
		return likely
	}
	return possible
}

// readIDs returns the ids in text as they are written, text with them in the usual
// form, and text without them. A range is its ends and the citable ids between them.
func readIDs(text string, citable []bb.EntryID) (ids []string, marked, rest string) {
	var with, without strings.Builder
	done := 0
	for _, at := range word.FindAllStringSubmatchIndex(text, -1) {
		if at[2] < 0 {
			continue
		}
		first := text[at[2]:at[3]]
		some := []string{first}
		if at[4] >= 0 {
			last := first[:1] + text[at[4]:at[5]]
			some = slices.Concat(some, between(first, last, citable), []string{last})
		}
		ids = append(ids, some...)
		with.WriteString(text[done:at[0]] + usualForm(some))
		without.WriteString(text[done:at[0]] + " ")
		done = at[1]
	}
	return ids, with.String() + text[done:], without.String() + text[done:]
}

func between(first, last string, citable []bb.EntryID) (names []string) {
	ends, ok := parseIDs([]string{first, last})
	for _, id := range slices.Sorted(slices.Values(citable)) {
		if ok && ends[0] < id && id < ends[1] {
			names = append(names, id.String())
		}
	}
	return names
}

func usualForm(ids []string) string { return "[" + strings.ToLower(strings.Join(ids, ", ")) + "]" }

// parseIDs fails on a number that is too long for an id.
func parseIDs(names []string) ([]bb.EntryID, bool) {
	ids := make([]bb.EntryID, len(names))
	for i, name := range names {
		if ids[i].UnmarshalText([]byte(strings.ToLower(name))) != nil {
			return nil, false
		}
	}
	return ids, true
}

// narrow turns the full-width characters of an id into ASCII.
func narrow(text string) string {
	return strings.Map(func(r rune) rune {
		if r == 'ｅ' || r == 'Ｅ' || '０' <= r && r <= '９' {
			return r - '０' + '0'
		}
		return r
	}, text)
}

var anyID = lazyregexp.New(`\b` + idPattern)

// termsOf returns the words of these entries that look like ids and are not citations.
func termsOf(entries []bb.Entry) map[string]bool {
	terms := map[string]bool{}
	for _, e := range entries {
		for _, term := range anyID.FindAllString(prose.Citation.ReplaceAllString(e.Title+" "+e.Text, " "), -1) {
			terms[term] = true
		}
	}
	return terms
}

// listedIDs reads an item of a reply's "cites" list, in which any id is a citation.
func listedIDs(item string, shown []bb.Entry) ([]bb.EntryID, bool) {
	names, _, _ := readIDs(narrow(strings.ReplaceAll(item, `"`, " ")), view.Citable(shown))
	ids, ok := parseIDs(names)
	return ids, ok && len(ids) > 0
}
