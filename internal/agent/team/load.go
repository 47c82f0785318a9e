package team

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
)

// Load reads a team from a file or, when there is no such file, the built-in
// team of that name. Its errors match [bb.ErrInvalid].
func Load(nameOrPath string) (*Team, error) {
	info, err := os.Stat(nameOrPath)
	if err == nil && info.Mode().IsRegular() {
		return loadFile(nameOrPath)
	}
	if slices.Contains(configs.Teams(), nameOrPath) {
		return BuiltIn(nameOrPath)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, unreadableTeam(err)
	}
	stem := strings.TrimSuffix(nameOrPath, filepath.Ext(nameOrPath))
	return nil, bb.ErrInvalid.With("%q is neither a team file nor a built-in team (%s)%s",
		nameOrPath, strings.Join(configs.Teams(), ", "), DidYouMean(stem, configs.Teams()))
}

// BuiltIn returns a built-in team. It reads no file, so a remote caller may give the name.
func BuiltIn(name string) (*Team, error) {
	source, ok := configs.Team(name)
	if !ok {
		return nil, bb.ErrInvalid.With("%.80q is not a built-in team (%s)", name, strings.Join(configs.Teams(), ", "))
	}
	return Parse(name+" (built in)", source)
}

func loadFile(path string) (*Team, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadableTeam(err)
	}
	defer file.Close()
	// One byte past the limit is enough for Parse to refuse it.
	source, err := io.ReadAll(io.LimitReader(file, maxTeamBytes+1))
	if err != nil {
		return nil, unreadableTeam(err)
	}
	return Parse(path, source)
}

// Parse reads a team from the text of a team file. The name is the file's path:
// messages show it, and relative paths start beside it. Model settings are
// looked up in the environment now, once.
//
// An error gives the line and column of one mistake, and matches
// [bb.ErrInvalid].
func Parse(name string, source []byte) (*Team, error) {
	root, err := parseYAML(name, source)
	if err != nil {
		return nil, err
	}
	file := newTeamFile()
	if err := file.form().read(root); err != nil {
		return nil, err
	}
	if file.Dir, err = filepath.Abs(filepath.Dir(name)); err != nil {
		return nil, unreadableTeam(err)
	}
	digest := sha256.Sum256(root.appendJSON(nil))
	file.Declared.File = hex.EncodeToString(digest[:8])
	file.tree = root
	return &file.Team, nil
}

func unreadableTeam(err error) error {
	return bb.ErrInvalid.With("cannot read the team file: %v", err)
}
