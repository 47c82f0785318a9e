package documents

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// errSecret keeps a file out even if it was named, as a shell's * names all.
var errSecret = errors.New("looks like a secret")

var secretNames = strings.Fields(`
	*.env .env.* .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
	id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk
	*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.nk *.creds
	credentials credentials.json client_secret*.json kubeconfig *.tfstate *.tfstate.backup *.tfvars
	secrets.json secrets.yaml secrets.yml secrets.toml`)

// privateKey wants the start of a body too, so that a manual may name the format.
// In JSON the line ends are escaped.
var privateKey = regexp.MustCompile(`PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|[\w-]+: .*\n)+[A-Za-z0-9+/]{40}`)

func checkSecretName(path string) error {
	name := strings.ToLower(filepath.Base(path))
	if slices.ContainsFunc(secretNames, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched
	}) {
		return fmt.Errorf("%w by its name", errSecret)
	}
	return nil
}

func checkSecretText(text string) error {
	if at := privateKey.FindStringIndex(text); at != nil {
		return fmt.Errorf("%w: line %d starts a private key", errSecret, strings.Count(text[:at[0]], "\n")+1)
	}
	return nil
}
