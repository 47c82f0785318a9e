package wire

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// The files in a coordinator's folder.
const (
	BoardFile   = "board.db"
	TokenFile   = "token"
	addressFile = "coordinator.json"
)

// An Address is where a coordinator can be reached.
type Address struct {
	URL   string `json:"url"`
	Token string `json:"token,omitempty"`
	Space string `json:"space"`

	Credentials Credentials `json:"credentials,omitzero"`
	ServerName  string      `json:"server_name,omitempty"` // on its certificate, if not the URL's host

	PID int `json:"pid,omitempty"`
	// Temporary is set by a command that is the coordinator only until it exits.
	Temporary bool `json:"temporary,omitempty"`
}

// ReadAddress returns the address that a coordinator left in dir. It may be stale.
func ReadAddress(dir string) (Address, error) {
	var a Address
	data, err := os.ReadFile(filepath.Join(dir, addressFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !json.Valid(data) { // a power cut can leave it empty
		return a, fmt.Errorf("%w in %s; start one with: coordinator serve", ErrNoAnswer, dir)
	}
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	if err != nil {
		return a, fmt.Errorf("read the coordinator's address in %s: %w", dir, err)
	}
	return a, nil
}

// Publish leaves the address in dir, readable by its owner alone. Only the
// holder of the board file's lock may call it.
func (a Address) Publish(dir string) error {
	data, err := plainjson.Marshal(a)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, addressFile)
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o600); err != nil {
		_ = os.Remove(path + ".new") // a full disk leaves it empty
		return err
	}
	return os.Rename(path+".new", path)
}

// HoldsToken reports whether dir is a coordinator's folder, which must never be imported.
func HoldsToken(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	return has(BoardFile) && (has(TokenFile) || has(addressFile))
}

// Withdraw removes the address from dir, unless another coordinator has left its own there.
func (a Address) Withdraw(dir string) error {
	if left, _ := ReadAddress(dir); left.URL != a.URL || left.PID != a.PID {
		return nil
	}
	return os.Remove(filepath.Join(dir, addressFile))
}

var userinfo = regexp.MustCompile(`(^|,)(\s*\w+://)?[^,]*@`)

// String is the URL without any password or token.
func (a Address) String() string { return userinfo.ReplaceAllString(a.URL, "$1$2") }

// Dial connects to the NATS server at the address.
func (a Address) Dial(options ...nats.Option) (*nats.Conn, error) {
	// The default handler writes to standard error, which belongs to the command.
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	common := []nats.Option{nats.Name("chilpan"), nats.Token(a.Token), quiet}
	if a.Credentials.User != "" {
		common = append(common, nats.UserCredentials(a.Credentials.User))
	}
	config, err := a.Credentials.TLS()
	if err != nil {
		return nil, err
	}
	if config != nil {
		config.ServerName = a.ServerName
		common = append(common, nats.Secure(config))
	}
	conn, err := nats.Connect(a.URL, append(common, options...)...)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errBadURL
	}
	return conn, err
}

// Credentials are the paths of the files that a connection needs. An address holds
// only the paths, never the secrets.
type Credentials struct {
	User string `json:"user,omitempty"`
	CA   string `json:"ca,omitempty"`
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
}

// Resolve checks that the files can be used, and makes their paths absolute.
func (c Credentials) Resolve() (Credentials, error) {
	if (c.Cert == "") != (c.Key == "") {
		return c, errors.New("a TLS certificate and its key go together; give both")
	}
	for _, path := range []*string{&c.User, &c.CA, &c.Cert, &c.Key} {
		if *path != "" {
			var err error
			if *path, err = filepath.Abs(*path); err != nil {
				return c, err
			}
		}
	}
	if c.User != "" {
		data, err := os.ReadFile(c.User)
		if err == nil {
			_, err = nkeys.ParseDecoratedUserNKey(data)
		}
		if err != nil {
			return c, fmt.Errorf("read the NATS credentials file %s: %w", c.User, err)
		}
	}
	_, err := c.TLS()
	return c, err
}

// TLS loads the certificates. It returns nil if there are none.
func (c Credentials) TLS() (*tls.Config, error) {
	if c.CA == "" && c.Cert == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CA != "" {
		pem, err := os.ReadFile(c.CA)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("it holds no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("read the TLS authority %s: %w", c.CA, err)
		}
	}
	if c.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("read the TLS certificate %s and its key %s: %w", c.Cert, c.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// permanentError explains a connection failure that retrying would not fix. It returns nil for
// any other.
func (a Address) permanentError(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case a.Token != "": // it came from a file, which may just be stale
		return nil
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return fmt.Errorf("NATS at %s refused the connection: give its token or password in the URL, as in nats://TOKEN@host:4222, or a valid credentials file", a)
	case misnamed:
		return fmt.Errorf("NATS at %s has a certificate for another name; use that one in the URL: %w", a, err)
	case untrusted:
		return fmt.Errorf("NATS at %s is not trusted; give the file of its TLS authority: %w", a, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("NATS at %s does not offer TLS", a)
	case alert != nil && alert.Op == "remote error":
		return fmt.Errorf("NATS at %s refused the TLS connection; it may need a client certificate: %w", a, err)
	case errors.Is(err, errBadURL):
		return err
	}
	return nil
}

// errBadURL does not quote the URL, because a password cannot be redacted from a malformed one.
var errBadURL = errors.New("the NATS URL cannot be read; write it like nats://user:password@host:4222, with special characters percent-encoded")
