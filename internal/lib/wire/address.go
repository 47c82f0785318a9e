package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/nats-io/nats.go"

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

// Withdraw removes the address from dir.
func Withdraw(dir string) error { return os.Remove(filepath.Join(dir, addressFile)) }

var userinfo = regexp.MustCompile(`(^|,)(\s*\w+://)?[^,]*@`)

// String is the URL without any password or token.
func (a Address) String() string { return userinfo.ReplaceAllString(a.URL, "$1$2") }

// Dial connects to the NATS server at the address.
func (a Address) Dial(options ...nats.Option) (*nats.Conn, error) {
	// The default handler writes to standard error, which belongs to the command.
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	secure, err := a.secure()
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(a.URL, slices.Concat(secure, []nats.Option{nats.Name("chilpan"), quiet}, options)...)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, badURL{}
	}
	return conn, err
}
