package wire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Credentials are the paths of the files that a connection needs. An address holds
// paths, never what is in them.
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

// secure returns the options that present and check the address's credentials.
func (a Address) secure() ([]nats.Option, error) {
	options := []nats.Option{nats.Token(a.Token)}
	if a.Credentials.User != "" {
		options = append(options, nats.UserCredentials(a.Credentials.User))
	}
	config, err := a.Credentials.TLS()
	if config != nil {
		config.ServerName = a.ServerName
		options = append(options, nats.Secure(config))
	}
	return options, err
}

// refusal explains a failure to connect that waiting would not mend, and returns
// nil for any other.
func (a Address) refusal(err error) error {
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
	}
	if _, bad := errors.AsType[badURL](err); bad {
		return err
	}
	return nil
}

// A badURL is not quoted, because a password cannot be found in a malformed one.
type badURL struct{}

func (badURL) Error() string {
	return "the NATS URL cannot be read; write it like nats://user:password@host:4222, with special characters percent-encoded"
}
