package protocol

import (
	"strings"
	"testing"
)

func TestATitleKeepsShortArguments(t *testing.T) {
	long := strings.Repeat(`é\"\n`, 500)
	for arguments, end := range map[string]string{
		`{"sku":"K-7"}`: `edit {"sku":"K-7"}`,
		`{"new":"` + long + `","old":"` + long + `","path":"shop/total.go"}`: `…","path":"shop/total.go"}`,
		`{"n":[` + strings.Repeat("1,", 5000) + `1]}`:                        `,…`,
	} {
		if got := CallTitle("edit", []byte(arguments)); !strings.HasSuffix(got, end) || len(got) > maxTitleBytes {
			t.Errorf("got %s, want at most %d bytes that end with %s", got, maxTitleBytes, end)
		}
	}
}
