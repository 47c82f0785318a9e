package llm_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestEmbed(t *testing.T) {
	server := serve(t, llmtest.Reply{})
	server.Embed = func(text string) ([]float32, error) {
		if text == "" || text == "poison" {
			return nil, errors.New("cannot embed that")
		}
		return []float32{float32(text[0])}, nil
	}
	client := connect(t, server.URL, llm.Config{})

	got, err := client.Embed(t.Context(), []string{"b", "", "a"})
	if diff := cmp.Diff([][]float32{{'b'}, {'('}, {'a'}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	_, err = client.Embed(t.Context(), []string{"a", "poison"})
	wantFailure(t, err, llm.Transient, "cannot embed that")
}

func TestEmbedOrdersAndChecksVectors(t *testing.T) {
	for data, want := range map[string][][]float32{
		`{"index":1,"embedding":[2]},{"index":0,"embedding":[1]}`:   {{1}, {2}},
		`{"embedding":[1]},{"embedding":[2]}`:                       {{1}, {2}},
		`{"index":0,"embedding":[1]}`:                               nil,
		`{"index":1,"embedding":[1]},{"index":1,"embedding":[2]}`:   nil,
		`{"index":0,"embedding":[1]},{"index":1,"embedding":[2,3]}`: nil,
		`{"index":0,"embedding":[]},{"index":1,"embedding":[]}`:     nil,
		``: nil,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"data":[`+data+`]}`)
		}))
		t.Cleanup(server.Close)
		got, err := connect(t, server.URL, llm.Config{}).Embed(t.Context(), []string{"a", "b"})
		if !cmp.Equal(want, got) || (err == nil) != (want != nil) {
			t.Errorf("%s: got %v, %v", data, got, err)
		}
	}
}
