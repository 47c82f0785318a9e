//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

// postHTTP sends a write that must succeed to the site's server, and decodes the answer.
func postHTTP[T any](s site, path, idempotencyKey, body string) T {
	s.t.Helper()
	read := func(name string) string { return string(got(os.ReadFile(filepath.Join(s.dir, bb.DefaultDir, name)))) }
	url := decode[map[string]string](s.t, read("http.json"))["url"]
	request := got(http.NewRequestWithContext(s.t.Context(), "POST", url+"/api/v1"+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(read("token")))
	request.Header.Set("Idempotency-Key", idempotencyKey)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	answer := string(got(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("POST %s: %s: %s", path, response.Status, answer)
	}
	return decode[T](s.t, answer)
}

func TestARunOverItemsIsRerunAndCorrectedOverHTTPWithoutItsFiles(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(5)
	s.write("contracts/long.md", strings.Repeat("# Clause\n\nThe buyer pays 7 euros for each day of delay.\n\n", 300))
	s.write("team.yaml", contractsTeam)
	s.serve("--http", ":0").prints(`^http://`)
	const allCalls = 9 // the long one is read in parts
	last := s.ends(0, allCalls, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	must(t, os.RemoveAll(filepath.Join(s.dir, "contracts")))
	finish := func(run bb.EntryID, calls int) printedResult {
		t.Helper()
		return s.ends(0, calls, "run", "--team", "team.yaml", "--resume", run.String())
	}
	rerun := func(body string, calls int) {
		t.Helper()
		path := "/runs/" + last.id() + "/rerun"
		run := postHTTP[bb.Run](s.site, path, "once", body)
		if again := postHTTP[bb.Run](s.site, path, "once", body); again.ID != run.ID {
			t.Fatalf("one key started %s and %s", run.ID, again.ID)
		}
		if items := s.entries(run.ID, bb.KindItem); len(items) != 6 {
			t.Fatalf("the rerun has %d items, want 6", len(items))
		}
		last = finish(run.ID, calls)
	}

	first := outcome(last)
	if rerun("", 0); outcome(last) != first || last.Saved.Calls != allCalls {
		t.Errorf("the rerun saved %+v and gave %s, want %s", last.Saved, outcome(last), first)
	}
	rerun(`{"fresh": true}`, allCalls)
	s.edit("team.yaml", "Sum it up.", "Sum it up briefly.")
	rerun(string(got(json.Marshal(map[string]json.RawMessage{"rules": []byte(s.run("check", "--rules", "team.yaml"))}))), 1)

	row := s.entries(last.Run, "row")[0]
	correction := postHTTP[bb.Entry](s.site, "/entries/"+row.ID.String()+"/correct", "", `{"data": {"amount": 9000}}`)
	corrected := outcome(finish(correction.Run, 1))
	if corrected == outcome(last) {
		t.Errorf("the correction left the report as it was: %s", corrected)
	}
	if rerun("", 0); outcome(last) != corrected {
		t.Errorf("the rerun gave %s, want %s", outcome(last), corrected)
	}
	s.run("verify")
}
