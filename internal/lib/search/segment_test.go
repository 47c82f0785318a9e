package search

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestFindAllAgreesWithFind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, words := range []int{1, 100, 3000} {
		var text strings.Builder
		for i := range words {
			text.WriteString(strconv.Itoa(i) + " ")
		}
		b := NewBatch([]Doc{{ID: 1, Text: text.String()}})
		for _, oneIn := range []int{1, 3, 200} {
			keys := []term{0, ^term(0)}
			for _, key := range b.Terms.Keys.all(b.data) {
				if random.IntN(oneIn) == 0 {
					keys = append(keys, key-1, key, key+1)
				}
			}
			slices.Sort(keys)
			got := make([][]posting, len(keys))
			for i, postings := range b.Terms.findAll(b.data, keys) {
				got[i] = postings
			}
			for i, key := range keys {
				if want := b.Terms.find(b.data, key); !slices.Equal(got[i], want) {
					t.Fatalf("among %d words, key %d has %v, not %v", words, key, got[i], want)
				}
			}
		}
	}
}

func TestSkippingPlainWordsLosesNoUse(t *testing.T) {
	parts := []string{" ", " ", " ", "\n", "\u00a0", "the", "Otter", "a", "_", "$", ".", ",", "::", "->", "(", "{", "`", "7", "É", "칠판"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text strings.Builder
		for range random.IntN(10) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		if got, want := usesInProse(text.String()), usesIn(text.String(), false); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q has the uses %v, not %v", text.String(), want, got)
		}
	}
}

func TestSortTermsKeepsTrackOfEach(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 2, 64, 1000} {
		terms := make([]term, n)
		for i := range terms {
			terms[i] = []term{0, ^term(0), term(i), term(random.Uint64())}[random.IntN(4)]
		}
		sorted, order := sortTerms(terms)
		restored := make([]term, n)
		for i, at := range order {
			restored[at] = sorted[i]
		}
		if !slices.IsSorted(sorted) || !slices.Equal(restored, terms) {
			t.Fatalf("%v became %v, from %v", terms, sorted, order)
		}
	}
}

func TestSkippingLoneMonthsLosesNoDate(t *testing.T) {
	parts := []string{" ", " ", " ", ",", ", ", "8", "22nd ", "of ", "In ", "2023", "May", "march", "mayor", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		for _, m := range writtenDate.FindAllStringSubmatch(text.String(), -1) {
			if m[0] != m[3] && !mayHaveWrittenDate(text.String()) {
				t.Fatalf("%q has the date %q", text.String(), m[0])
			}
		}
	}
}
