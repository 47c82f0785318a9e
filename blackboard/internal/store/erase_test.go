package store

import (
	"slices"
	"testing"
)

func TestErasingAScopeTakesOnlyItsOwnSpend(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error {
		for _, k := range []dbKey{key("b", ""), key("b", "ann"), key("b", "ann").id(1), key("b", "anna"), key("c", "ann")} {
			tx.put(spending, k, []byte("1"))
		}
		tx.Erase(Removal{Scopes: map[Scope]bool{{"b", "ann"}: true}})
		var left []string
		for k := range tx.keys(spending, nil, nil) {
			left = append(left, string(k))
		}
		if !slices.Equal(left, []string{"b\x00\x00", "b\x00anna\x00", "c\x00ann\x00"}) {
			t.Errorf("got %q", left)
		}
		return nil
	}))
}
