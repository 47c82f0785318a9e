package documents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// An ignoreRule is a line of a .gitignore file.
type ignoreRule struct {
	dir, glob            string
	negated, foldersOnly bool
}

// gitignore applies git's ignore rules to the paths of one walk.
type gitignore struct {
	top   string                  // no .gitignore above it counts
	rules map[string][]ignoreRule // those in force, by folder
}

// newGitignore takes rules from as far up as root's repository, if it is in one.
func newGitignore(root string) gitignore {
	top := root
	for !isRepository(top) {
		if filepath.Dir(top) == top {
			top = root
			break
		}
		top = filepath.Dir(top)
	}
	return gitignore{top, map[string][]ignoreRule{}}
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// match reports whether the last rule that matches path ignores it. Parent folders are
// not checked: a walk never enters an ignored one.
func (ig gitignore) match(path string, isFolder bool) (bool, error) {
	rules, err := ig.rulesIn(filepath.Dir(path))
	for _, r := range slices.Backward(rules) {
		within := strings.TrimPrefix(filepath.ToSlash(path[len(r.dir):]), "/")
		if (isFolder || !r.foldersOnly) && doublestar.MatchUnvalidated(r.glob, within) {
			return !r.negated, err
		}
	}
	return false, err
}

func (ig gitignore) rulesIn(dir string) (rules []ignoreRule, err error) {
	if rules, known := ig.rules[dir]; known {
		return rules, nil
	}
	if isFolder(filepath.Join(dir, ".git")) {
		rules, err = readIgnoreRules(dir, ".git/info/exclude")
	} else if dir != ig.top && !isRepository(dir) {
		rules, err = ig.rulesIn(filepath.Dir(dir))
	}
	own, ownErr := readIgnoreRules(dir, ".gitignore")
	if err = errors.Join(err, ownErr); err != nil {
		return nil, err
	}
	ig.rules[dir] = append(slices.Clip(rules), own...)
	return ig.rules[dir], nil
}

var escapeBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func readIgnoreRules(dir, name string) (rules []ignoreRule, err error) {
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	raw, err := readBytes(path, textFile, Encoding{})
	if err != nil && !errors.Is(err, content.ErrEmpty) {
		return nil, errors.New("cannot read " + path + ": " + withoutPath(err).Error())
	}
	text := normalize(string(withoutBOM(raw, transform.Nop))) // a comment in another encoding does no harm
	for line := range strings.SplitSeq(text, "\n") {
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		r := ignoreRule{dir: dir}
		glob, r.negated = strings.CutPrefix(glob, "!")
		glob, r.foldersOnly = strings.CutSuffix(glob, "/")
		if glob == "" || line[0] == '#' {
			continue
		}
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		} else if strings.HasSuffix(glob, "/**") {
			glob += "/*" // what is inside, not the folder itself
		}
		if r.glob = escapeBraces.Replace(strings.TrimPrefix(glob, "/")); doublestar.ValidatePattern(r.glob) {
			rules = append(rules, r)
		}
	}
	return rules, nil
}

// errSecret excludes even a file given as an argument, since a shell's * gives all.
var errSecret = errors.New("looks like a secret")

var secretNames = strings.Fields(`
	*.env .env.* .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
	id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk
	*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.nk *.creds
	credentials credentials.json client_secret*.json kubeconfig *.tfstate *.tfstate.backup *.tfvars
	secrets.json secrets.yaml secrets.yml secrets.toml`)

// privateKey requires the start of the key's body, so that a manual may quote the
// header. In JSON the line ends are escaped.
var privateKey = lazyregexp.New(`PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|[\w-]+: .*\n)+[A-Za-z0-9+/]{40}`)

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
