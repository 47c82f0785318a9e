package search

import (
	"fmt"
	"slices"
	"testing"
)

const cartDiff = `diff --git a/shop/cart.go b/shop/cart.go
--- a/shop/cart.go
+++ b/shop/cart.go
@@ -10,4 +10,6 @@ func checkout(order *Order) error {
 	audit(order)
-	total := legacyTotal(order)
+	// Not by refund() any more.
+	var lines []receipt
+	total := money.Round(validate(order), TaxRate{})
+	return ledger.Close(total)
`

// repository has the declarations that cartDiff names, with ids from 1, among
// thousands that use the same words or declare the same names.
func repository() *Index {
	x := indexOf(
		Doc{Source: "shop/old.go", Title: "legacyTotal", Text: "func legacyTotal(o *O) int { return 0 }"},
		Doc{Source: "shop/print.go", Title: "header, receipt", Text: "type header int\ntype receipt struct{}"},
		Doc{Source: "lib/money/cents.go", Title: "Round", Text: "func Round(a, b int) int { return a }"},
		Doc{Source: "shop/rules.go", Title: "validate", Text: "func validate(o *O) int { return 1 }"},
		Doc{Source: "tax/rate.go", Title: "TaxRate", Text: "type TaxRate struct{}"},
		Doc{Source: "books/book.go", Title: "Ledger.Close", Text: "func (l *Ledger) Close(n int) error {"},
		Doc{Source: "log/log.go", Title: "audit", Text: "func audit(o *O) {}"},
		Doc{Source: "pay/back.go", Title: "refund", Text: "func refund() {}"},
	)
	for i := range uint64(3000) {
		d := Doc{ID: 100 + i, Source: fmt.Sprintf("pkg%d/file.go", i), Title: fmt.Sprint("Use", i)}
		d.Text = "total := money.Round(validate(order), TaxRate{}); ledger.Close(legacyTotal(receipt)); audit(); refund()"
		if i%10 == 0 {
			d.Title, d.Text = []string{"Round", "validate", "File.Close"}[i/10%3], "func of another package"
		}
		x.Add(d)
	}
	return x
}

func TestADiffFindsTheDefinitionsThatItUses(t *testing.T) {
	var got []uint64
	for _, hit := range Search(repository().All(), Query{Text: cartDiff, Limit: 20}) {
		if hit.ID < 100 && hit.Signal == "definition" {
			got = append(got, hit.ID)
		}
	}
	slices.Sort(got)
	if want := []uint64{1, 2, 3, 4, 5, 6}; !slices.Equal(got, want) { // not those of context or a comment
		t.Errorf("the first 20 hits have the definitions %v, want %v", got, want)
	}
}

func TestAQuestionFindsTheDefinitionThatItNames(t *testing.T) {
	x := repository()
	for query, want := range map[string]uint64{"What does Ledger.Close do?": 6, "Explain legacyTotal": 1, "How does money.Round work?": 3} {
		if hits := Search(x.All(), Query{Text: query, Limit: 1}); hits[0].ID != want {
			t.Errorf("%q found %v, want %d", query, hits, want)
		}
	}
}
