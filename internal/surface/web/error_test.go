package web

import (
	"net/http"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAFullDiskKeepsItsCode(t *testing.T) {
	if status, f := classify(bb.ErrFull); status != http.StatusInsufficientStorage || f.Error.Code != "full" {
		t.Errorf("got %d, %+v", status, f)
	}
}
