//go:build unix

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/nettest"
)

const echoTeam = `name: echo
result: answer
roles:
  echo: {when: {kind: goal}, command: [echo, '{"text":"heard"}'], writes: {kind: answer}}
`

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// certify writes a self-signed cert.pem and key.pem, good for a server on loopback and for its clients.
func (s site) certify() tls.Certificate {
	key := got(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		DNSNames: []string{"*.board.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: got(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: got(x509.MarshalPKCS8PrivateKey(key))})
	s.write("cert.pem", string(cert))
	s.write("key.pem", string(private))
	return got(tls.X509KeyPair(cert, private))
}

func TestTheEmbeddedServerNeedsItsTokenAndCanRequireTLS(t *testing.T) {
	s := newSite(t)
	s.certify()
	s.write("team.yaml", echoTeam)
	address := match(t, s.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem").stderr.String(), `tls://(127\.0\.0\.1:\d+)`)
	token := strings.TrimSpace(string(got(os.ReadFile(filepath.Join(s.dir, bb.DefaultDir, "token")))))

	remote := s.with("NATS_URL=tls://" + token + "@" + address)
	remote.agent("--tls-ca", "cert.pem")
	match(t, s.run("run", "--team", "team.yaml", "--slots", "0", "Go."), "heard") // on this machine, with no flag

	remote.agent().exits(1).says("not trusted")
	s.start("coordinator", "boards", "--server", "tls://"+strings.Replace(address, "127.0.0.1", "localhost", 1), "--tls-ca", "cert.pem").exits(1).says("for another name")
	s.start("coordinator", "boards", "--server", "tls://"+address, "--tls-ca", "cert.pem").exits(1).says("refused the connection")
	remote.start("coordinator", "boards", "--tls-ca", "team.yaml").exits(2).says("no PEM certificate")
}

func TestAnOutsideServerWithCredentialsAndClientCertificates(t *testing.T) {
	s := newSite(t)
	s.write("team.yaml", echoTeam)
	operator, account, user := got(nkeys.CreateOperator()), got(nkeys.CreateAccount()), got(nkeys.CreateUser())
	resolver := &natsd.MemAccResolver{}
	must(t, resolver.Store(got(account.PublicKey()), got(jwt.NewAccountClaims(got(account.PublicKey())).Encode(operator))))
	s.write("user.creds", string(got(jwt.FormatUserConfig(got(jwt.NewUserClaims(got(user.PublicKey())).Encode(account)), got(user.Seed())))))

	cert, trusted := s.certify(), x509.NewCertPool()
	trusted.AddCert(cert.Leaf)
	server := got(natsd.NewServer(&natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, TLSTimeout: 60, AuthTimeout: 60,
		TrustedKeys: []string{got(operator.PublicKey())}, AccountResolver: resolver,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{cert}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert},
	}))
	server.Start()
	t.Cleanup(func() { server.Shutdown(); server.WaitForShutdown() })

	anonymous := s.with("NATS_URL="+server.ClientURL(), "NATS_CA=cert.pem")
	known := anonymous.with("NATS_CERT=cert.pem", "NATS_KEY=key.pem")
	member := known.with("NATS_CREDS=user.creds")
	member.serve()
	member.agent()
	match(t, member.run("run", "--team", "team.yaml", "--slots", "0", "Go."), "heard")
	match(t, s.run("runs"), "done") // the address in the folder names the files

	known.start("coordinator", "runs").exits(1).says("refused the connection")
	anonymous.start("coordinator", "runs", "--creds", "user.creds").exits(1)
	known.start("coordinator", "runs", "--creds", "cert.pem").exits(2).says("credentials file")
}

func TestSecretsReachNoBoardReceiptLogOrError(t *testing.T) {
	const secret = "s3cr3tS3CR3Ts3cr3t"
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Refuse") {
			return llmtest.Reply{Status: 401, Text: "Incorrect key: " + r.Header.Get("Authorization")}
		}
		return llmtest.Reply{Text: "You sent " + r.Header.Get("Authorization")}
	}).with("OPENAI_API_KEY=sk-"+secret, "DB_PASSWORD="+secret, "UNNAMED=un"+secret)
	s.write("team.yaml", `name: leaky
roles:
  echo:   {when: {kind: goal}, task: Echo., writes: {kind: note}}
  refuse: {when: {kind: goal}, task: Refuse., writes: {kind: note}}
  print:  {when: {kind: goal}, env: [DB_PASSWORD], command: [sh, -c, 'echo "{\"text\":\"[$DB_PASSWORD][$UNNAMED][$OPENAI_API_KEY]\"}"'], writes: {kind: note}}
  crash:  {when: {kind: goal}, attempts: 1, env: [DB_PASSWORD], command: [sh, -c, 'echo "$DB_PASSWORD" >&2; exit 1'], writes: {kind: note}}
`)
	run := s.start("coordinator", "run", "--team", "team.yaml", "--log", "debug", "Go.").exits(1)
	said := run.stderr.String() + s.run("ls", "--json") + s.run("tasks", "--json") + s.run("show", "c1", "--json") + s.run("show", "c2", "--json")
	match(t, said, `You sent Bearer`)
	match(t, said, `\[\$DB_PASSWORD\]\[\]\[\]`)
	for _, url := range []string{"nats://me:%s@%s", "nats://me:/%s%%zz@%s", "%s@%s,nats://%[1]s@%[2]s"} {
		for _, command := range []string{"serve", "--help"} {
			p := s.with("NATS_URL="+fmt.Sprintf(url, secret, nettest.Refusing(t))).start("coordinator", command).exits(map[string]int{"serve": 1}[command])
			said += p.stderr.String() + p.stdout.String()
		}
	}
	if file := got(os.ReadFile(filepath.Join(s.dir, bb.DefaultDir, "board.db"))); strings.Contains(said+string(file), secret) {
		t.Errorf("the secret got out:\n%s", said)
	}
}
