//go:build unix

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

// answersHTTP requires a request with a token to get a status.
func answersHTTP(t *testing.T, client *http.Client, method, url, token string, status int) {
	t.Helper()
	request := got(http.NewRequestWithContext(t.Context(), method, url, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != status {
		t.Fatalf("%s %s: %s, want %d", method, url, response.Status, status)
	}
}

func TestServeSpeaksHTTPSAndPrintsNoToken(t *testing.T) {
	s := newSite(t)
	trusted := x509.NewCertPool()
	trusted.AddCert(s.certify().Leaf)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, ForceAttemptHTTP2: true}}

	server := s.serve("--http", ":0", "--tls-cert", "cert.pem", "--tls-key", "key.pem").prints(`^https://127\.0\.0\.1:\d+/#token=.+\n`)
	address, code, _ := strings.Cut(strings.TrimSpace(server.stdout.String()), "/#token=")
	token := strings.TrimSpace(string(got(os.ReadFile(filepath.Join(s.dir, bb.DefaultDir, "token")))))
	answersHTTP(t, client, "POST", address+"/api/v1/session", code, 204)
	answersHTTP(t, client, "GET", address+"/api/v1/events", token, 200)

	server.interrupt().exits(0) // with the stream still open
	if strings.Contains(server.stdout.String()+server.stderr.String(), token) {
		t.Error("the token was printed")
	}
}

func TestUIOutlivesChangesOfCoordinator(t *testing.T) {
	s := newSite(t)
	ui := s.with("CHILPAN_TOKEN=chosen").start("coordinator", "ui", "--http", ":0", "--json").prints(`\n`)
	address := decode[map[string]string](t, ui.stdout.String())["url"]
	s.start("coordinator", "ui", "--http", strings.TrimPrefix(address, "http://")).exits(1).says("address already in use")
	s.start("coordinator", "ui", "--http", "7420").exits(2).says("give a host and a port")

	server := s.serve()
	s.run("post", "--board", "b", "--kind", "note", "Hello.")
	answersHTTP(t, http.DefaultClient, "GET", address+"/api/v1/entries/e1", "chosen", 200)
	server.kill()
	answersHTTP(t, http.DefaultClient, "GET", address+"/api/v1/entries/e1", "chosen", 200)
	ui.interrupt().exits(0)
}
