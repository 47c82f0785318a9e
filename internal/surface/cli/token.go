package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// HTTPToken opens the API and the metrics. It is empty if there is none, as only
// a coordinator with an embedded NATS server writes the file.
func (f *Flags) HTTPToken() (string, error) {
	if token := strings.TrimSpace(os.Getenv("CHILPAN_TOKEN")); token != "" {
		return token, nil
	}
	token, err := os.ReadFile(filepath.Join(f.Dir, wire.TokenFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the coordinator's token: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}
