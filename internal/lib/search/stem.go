package search

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	englishstem "github.com/blevesearch/snowballstem/english"
	russianstem "github.com/blevesearch/snowballstem/russian"
)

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
